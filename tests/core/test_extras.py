"""The message for a missing extra."""

import json

import pytest

from truecast import ProviderError
from truecast.core.extras import import_extra

GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc123"}}


def test_missing_extra_error_is_one_line_with_install_command():
    with pytest.raises(ProviderError, match=r'^[^\n]*pip install "[^\n]*\[local\][^\n]*$'):
        import_extra("not_installed_anywhere", "local")


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        ({"url": "file:///src/truecast"}, "file:///src/truecast"),
        ({"url": "file:///src/truecast", **GIT}, "git+file://localhost/src/truecast@abc123"),
        ({"url": "https://me:secret@example.com/t.git", **GIT}, "git+https://example.com/t.git@abc123"),
        ({"url": "ssh://git@example.com/t.git", **GIT}, "git+ssh://git@example.com/t.git@abc123"),
        ({"url": "https://token@example.com/t.whl"}, "https://example.com/t.whl"),
    ],
)
def test_install_command_names_origin_of_installation(origin, source, tmp_path, monkeypatch):
    record = tmp_path / "truecast-0.1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: truecast\nVersion: 0.1.0\n")
    (record / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ProviderError) as caught:
        import_extra("not_installed_anywhere", "local")
    assert str(caught.value).endswith(f'pip install "truecast[local] @ {source}"')
