"""`duplicate-install`: two installs of one package in one folder."""

from __future__ import annotations

from collections.abc import Iterator

from rlinspect.installation.disk import Install, conda_record
from rlinspect.installation.findings import RESTART, conda_install, found, listed, pip
from rlinspect.installation.versions import same_release
from rlinspect.installation.work import Work
from rlinspect.report import Finding, Fix


def duplicate_installs(work: Work) -> Iterator[Finding]:
    for name, copies in work.disk.copies.items():
        if work.thorough or name in work.packages:
            together = [copy for copy in copies if copy.folder == copies[0].folder]
            if duplicate := _over_conda(together) or _side_by_side(together):
                is_cause = any(map(work.failure.failed_to_load, set().union(*(c.modules for c in together))))
                yield found("duplicate-install", *duplicate, is_cause=is_cause, matters=work.depends_on(name))


def _over_conda(copies: list[Install]) -> tuple[str, Fix] | None:
    by_pip = next((copy for copy in copies if copy.read("INSTALLER").strip() in ("pip", "uv")), None)
    record = conda_record(by_pip) if by_pip else None
    if by_pip is None or record is None or same_release(record[1], by_pip.version):
        return None
    name, version = record
    again = conda_install("--force-reinstall", name)
    message = f"pip has installed {by_pip} over conda's {version}, which conda still believes is there."
    advice = f"Keep to one installer. This goes back to conda's. {RESTART}"
    return message, Fix(advice, command=f"{pip('uninstall', by_pip.name)} && {again}")


def _side_by_side(copies: list[Install]) -> tuple[str, Fix] | None:
    if all(same_release(copy.version, copies[0].version) for copy in copies):
        return None
    newest = max(copies, key=lambda copy: copy.installed_at)
    versions = listed([copy.version for copy in copies])
    # Each uninstall takes away one of them.
    commands = [pip("uninstall", newest.name)] * len(copies) + [
        pip("install", f"{newest.name}=={newest.version}")
    ]
    message = f"{newest.name} {versions} are installed in the same folder, {newest.folder}."
    return message, Fix(f"Remove them all, and install one. {RESTART}", command=" && ".join(commands))
