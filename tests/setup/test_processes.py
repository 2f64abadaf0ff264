"""Windows' Job Objects, with a stand-in for CreateProcess."""

import subprocess
from unittest import mock

import pytest

from ctxedit.setup import daemon

BREAKAWAY, HIDDEN = 0x01000000, 0x08000200


@pytest.mark.parametrize(
    ("answers", "flags"),
    [
        (["child"], [HIDDEN | BREAKAWAY]),
        ([PermissionError(13, "Access is denied"), "child"], [HIDDEN | BREAKAWAY, HIDDEN]),
    ],
)
def test_a_server_leaves_its_hosts_job_unless_the_job_forbids_it(answers, flags):
    with mock.patch.object(subprocess, "Popen", side_effect=answers) as popen:
        assert daemon.detached(["python"], "win32") == "child"
    assert [call.kwargs["creationflags"] for call in popen.call_args_list] == flags


def test_a_missing_program_is_not_taken_for_a_refusal():
    with (
        mock.patch.object(subprocess, "Popen", side_effect=[FileNotFoundError(), "child"]),
        pytest.raises(FileNotFoundError),
    ):
        daemon.detached(["python"], "win32")
