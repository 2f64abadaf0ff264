"""Branches and snapshots as JSON. Changes to branches are actions, as in `api`."""

from aiohttp import hdrs, web
from msgspec import Struct

from ctxedit.service import branches
from ctxedit.service.editor import branch_list, sharing, snapshots, tools_and_skills
from ctxedit.service.editor.opening import Editor
from ctxedit.service.editor.workspace import Workspace
from ctxedit.web.calls import body_of, get, post


class _Freeze(Struct, forbid_unknown_fields=True):
    name: str
    branch: str = ""
    prompt: str | None = None


class _Import(Struct, forbid_unknown_fields=True):
    file: str
    text: str
    name: str = ""


class BranchApi:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor

    def routes(self) -> list[web.RouteDef]:
        one, snapshot = "conversations/{id}", "snapshots/{name}"
        return [
            get(f"{one}/branches", self._branches),
            get(f"{one}/branches/diff", self._diff),
            post(f"{one}/gear", self._gear_action),
            post(f"{one}/snapshots", self._freeze),
            get("snapshots", self._snapshots),
            post("snapshots", self._import),
            get(snapshot, self._export),
            post(f"{snapshot}/delete", self._delete_snapshot),
        ]

    async def _workspace(self, request: web.Request) -> Workspace:
        return await self._editor.open(request.match_info["id"])

    async def _branches(self, request: web.Request) -> object:
        workspace = await self._workspace(request)
        return {
            "branches": branch_list.listing(workspace),
            "gear": tools_and_skills.listing(workspace),
            "snapshots": await self._snapshots(request),
        }

    async def _snapshots(self, _: web.Request) -> object:
        return [each.about() for each in await snapshots.listing(self._editor)]

    async def _diff(self, request: web.Request) -> object:
        view = (await self._workspace(request)).view
        return branches.diff(view, "", request.query.get("with", ""))

    async def _gear_action(self, request: web.Request) -> object:
        """Gives the action, which the page then applies like any other."""
        wish = await body_of(request, tools_and_skills.OverrideRequest)
        return tools_and_skills.command(await self._workspace(request), wish)

    async def _freeze(self, request: web.Request) -> object:
        asked, workspace = await body_of(request, _Freeze), await self._workspace(request)
        frozen = snapshots.freeze(self._editor, workspace, asked.branch, asked.prompt)
        saved = await snapshots.save(self._editor, frozen, asked.name)
        return saved.about() | {"remarks": snapshots.remarks_on(saved, asked.prompt)}

    async def _import(self, request: web.Request) -> object:
        given = await body_of(request, _Import)
        found = sharing.read(given.text, given.file)
        return (await snapshots.save(self._editor, found, given.name or found.name)).about()

    async def _export(self, request: web.Request) -> web.Response:
        found = await snapshots.load(self._editor, request.match_info["name"])
        headers = {hdrs.CONTENT_DISPOSITION: "attachment"}
        body = sharing.write(found)
        return web.Response(body=body, content_type="application/json", headers=headers)

    async def _delete_snapshot(self, request: web.Request) -> object:
        await snapshots.delete(self._editor, request.match_info["name"])
        return True
