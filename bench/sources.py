"""A landing zone: very many small files, and archives."""

import shutil
import zipfile
from collections.abc import Iterator

from measure import (
    SCRATCH,
    Finding,
    Settings,
    line_digest,
    pair,
    require_same,
    run,
    workload,
)

FILES_A_FOLDER = 10_000
JOB = "howdah convert --map xml2json --to ours --overwrite --input"


def documents(count: int) -> Iterator[bytes]:
    """Of about 2 KB each, made of the catalog's books."""
    books = (SCRATCH / workload("catalog", 10)).read_bytes().split(b"<book ")[1:-1]
    start = 0
    for number in range(count):
        body = b""
        while len(body) < 1800:
            body += b"<book " + books[start % len(books)]
            start += 1
        yield b'<doc id="%d">%s</doc>\n' % (number, body)


def make_folder(count: int) -> str:
    """Like the other workloads, it is kept for the next run."""
    name, unfinished = f"files-{count}", SCRATCH / "unfinished-files"
    if (SCRATCH / name).exists():
        return name
    shutil.rmtree(unfinished, ignore_errors=True)
    for number, document in enumerate(documents(count)):
        folder = unfinished / str(number // FILES_A_FOLDER)
        if number % FILES_A_FOLDER == 0:
            folder.mkdir(parents=True)
        (folder / f"{number}.xml").write_bytes(document)
    unfinished.rename(SCRATCH / name)
    run("sync")
    return name


def small_files(settings: Settings) -> Iterator[Finding]:
    few, many = make_folder(100_000), make_folder(1_000_000)
    pairs = pair(f"{JOB} {few}", f"find {few} -type f | xargs xml2json >theirs", settings.runs)
    require_same("small files", line_digest("ours"), line_digest("theirs"))
    yield Finding(
        "100,000 files of 2 KB, local engine, against `find` and `xargs xml2json`",
        f"**{1 / pairs.ratio:.2f}×** its cost: {pairs}",
        "at most 2×, 128 MiB",
        pairs.ratio >= 0.5 and max(cost.mebibytes for cost in pairs.ours) < 128,
    )

    # Writing 2 GB costs the kernel more for each byte than writing a tenth of it does, so a job
    # that reads as much and writes little is shown too.
    for output, pipeline in [
        ("an id from each", "xml2json | json2tsv -f doc.@id"),
        ("all their JSON", "xml2json"),
    ]:
        job = f"howdah convert --map '{pipeline}' --output grown --input"
        pairs = pair(f"{job} {many}", f"{job} {few}", settings.runs)
        yield Finding(
            f"1,000,000 such files against 100,000, writing {output}",
            f"**{1 / pairs.ratio:.1f}×** the cost: {pairs}",
            "10×",
            1 / pairs.ratio <= 10,
        )
    run("rm -r ours theirs grown")


def archives(settings: Settings) -> Iterator[Finding]:
    large = workload("catalog", 1000)
    with zipfile.ZipFile(SCRATCH / "many.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number, document in enumerate(documents(10_000)):
            archive.writestr(f"{number}.xml", document)
    with zipfile.ZipFile(
        SCRATCH / "large.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.write(SCRATCH / large, large)
    cases = {"A zip of 10,000 members": "many.zip", "A zip with a member of 1 GB": "large.zip"}
    for case, name in cases.items():
        tool = "xml2json --record book"
        peer = f"unzip -p {name} | {tool}"
        forms = {
            "as an argument": f"{tool} {name}",
            "down a pipe": f"cat {name} | {tool}",
            "through the driver": f"howdah convert --input {name} --map '{tool}' --to -",
        }
        for form, command in forms.items():
            run(f"cmp <({command}) <({peer})", cores=2)
            pairs = pair(command, peer, settings.runs)
            yield Finding(
                f"{case}, {form}, against `unzip -p` into the tool",
                f"**{pairs.ratio:.1f}×**: {pairs}",
                "64 MiB",
                max(cost.mebibytes for cost in pairs.ours) < 64,
            )
    run("rm many.zip large.zip")
