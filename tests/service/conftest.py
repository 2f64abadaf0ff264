import pytest


@pytest.fixture
def do(world, editor):
    async def do(action, **options):
        await world.settle()
        return await editor.apply("", action, **options)

    return do


@pytest.fixture
def view(world, editor):
    async def view():
        await world.settle()
        return await editor.open()

    return view
