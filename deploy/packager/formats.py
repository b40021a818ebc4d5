"""Writes the staged files in each format. Each function returns the files that it made."""

import shutil
from pathlib import Path
from string import Template

from packager.staging import CLIENT, DAEMON, PACKAGES, SUMMARY, Package, Staging
from packager.tools import REPOSITORY, run

_CONFIGURATION = "etc/rocprofd/rocprofd.toml"


def _lay_out(staging: Staging, package: Package, root: Path) -> list[str]:
    """Puts a package's files at their system paths under `root`, and returns those."""
    sources = {f"usr/{file}": staging.prefix / file for file in staging.files[package]}
    if package == DAEMON:
        sources[_CONFIGURATION] = staging.prefix / "share/rocprofd/rocprofd.toml"
    paths = []
    for path, source in sources.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, root / path, follow_symlinks=False)
        if path.startswith("usr/share/man/"):
            run("gzip", "--best", "--no-name", root / path)
            path += ".gz"
        paths.append(path)
    return paths


def make_debs(staging: Staging, work: Path, output: Path, maintainer: str) -> list[Path]:
    made = []
    for package in PACKAGES:
        root = work / package.name
        paths = _lay_out(staging, package, root)
        # Debian looks for a package's documents under the package's name, so the manual moves.
        documents = root / "usr/share/doc" / package.name
        if package == CLIENT:
            (root / "usr/share/doc/rocprofd").rename(documents)
        documents.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(REPOSITORY / "LICENSE", documents / "copyright")

        depends = ["libc6 (>= 2.28)"]
        if package != CLIENT:
            depends.append(f"{CLIENT.name} (= {staging.version})")
        if package == DAEMON:
            depends.append("init-system-helpers (>= 1.56)")
        fields = {
            "Package": package.name,
            "Version": staging.version,
            "Architecture": "amd64",
            "Maintainer": maintainer,
            "Installed-Size": run("du", "--summarize", "--apparent-size", "-k", root).split()[0],
            "Depends": ", ".join(depends),
            "Recommends": package.recommends,
            "Suggests": package.suggests,
            "Section": "admin" if package == DAEMON else "devel",
            "Priority": "optional",
            "Description": f"{SUMMARY}\n {package.description}",
        }
        control = root / "DEBIAN"
        files = sorted(each for each in root.rglob("*") if each.is_file() and not each.is_symlink())
        sums = run("md5sum", *(each.relative_to(root) for each in files), cwd=root)
        control.mkdir()
        (control / "md5sums").write_text(sums)
        (control / "control").write_text("".join(f"{k}: {v}\n" for k, v in fields.items() if v))
        if package == CLIENT:
            (control / "triggers").write_text("activate-noawait ldconfig\n")
        if _CONFIGURATION in paths:
            (control / "conffiles").write_text(f"/{_CONFIGURATION}\n")
            shutil.copytree(REPOSITORY / "deploy/debian", control, dirs_exist_ok=True)
        made.append(output / f"{package.name}_{staging.version}_amd64.deb")
        # Every dpkg can read gzip.
        run("dpkg-deb", "--root-owner-group", "-Zgzip", "-z4", "--build", root, made[-1])
    return made


def _rpm_section(staging: Staging, package: Package, root: Path) -> str:
    paths = _lay_out(staging, package, root)
    folders = {str(folder) for path in paths for folder in Path(path).parents}
    lines = [f'%dir "/{folder}"' for folder in sorted(folders) if "rocprofd" in folder]
    lines += [f'{"%config(noreplace) " * (path == _CONFIGURATION)}"/{path}"' for path in paths]
    files = "\n".join(lines)
    if package == DAEMON:
        return f"%description\n{package.description}\n\n%files\n{files}\n"
    needs = "glibc >= 2.28" if package == CLIENT else f"{CLIENT.name} = {staging.version}-1"
    return (
        f"%package -n {package.name}\nSummary: {SUMMARY}\nAutoReqProv: no\nRequires: {needs}\n\n"
        f"%description -n {package.name}\n{package.description}\n\n"
        f"%files -n {package.name}\n{files}\n"
    )


def make_rpms(staging: Staging, work: Path, output: Path, maintainer: str) -> list[Path]:
    root, spec = work / "root", work / "rocprofd.spec"
    sections = [_rpm_section(staging, package, root) for package in PACKAGES]
    spec.write_text(
        Template((REPOSITORY / "deploy/rpm/rocprofd.spec.in").read_text()).safe_substitute(
            version=staging.version,
            summary=SUMMARY,
            maintainer=maintainer.replace("%", "%%"),
            packages="\n".join(sections),
        )
    )
    places = [f"--buildroot={root}", f"--define=_topdir {work}", f"--define=_dbpath {work}/db"]
    run("rpmbuild", "-bb", "--target=x86_64", *places, spec)
    return [Path(shutil.copy(made, output)) for made in sorted(work.glob("RPMS/*/*.rpm"))]


def make_tarball(staging: Staging, work: Path, output: Path, maintainer: str) -> list[Path]:
    made = output / f"{staging.prefix.name}-linux-x86_64.tar.gz"
    options = ["--sort=name", "--owner=0", "--group=0", "--use-compress-program=gzip -4"]
    run("tar", "-cf", made, *options, staging.prefix.name, cwd=staging.prefix.parent)
    return [made]


def make_client(staging: Staging, work: Path, output: Path, maintainer: str) -> list[Path]:
    made = output / "rocprofctl"
    made.unlink(missing_ok=True)  # It may be running.
    return [Path(shutil.copy(staging.prefix / "bin/rocprofctl", made))]


FORMATS = {"deb": make_debs, "rpm": make_rpms, "tar": make_tarball, "client": make_client}
