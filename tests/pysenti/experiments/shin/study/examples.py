"""Made-up inputs and scripted answers. No person gave any rating here."""

import csv
import json
import re

from click.testing import CliRunner
from PIL import Image

from pysenti.cli import main
from pysenti.experiments.shin.study.folder import Study

TERMS = {"imagenet+": "young", "bigram": "hot", "style": "serene", "sentiment": "happy"}
AWKWARD = '</script><b>&"café"${x}'
# The columns of a downloaded batch, around the project's own.
TURK_COLUMNS = (
    "HITId,HITTypeId,Title,Description,Keywords,Reward,CreationTime,MaxAssignments,RequesterAnnotation,"
    "AssignmentDurationInSeconds,AutoApprovalDelayInSeconds,Expiration,NumberOfSimilarHITs,LifetimeInSeconds,"
    "AssignmentId,WorkerId,AssignmentStatus,AcceptTime,SubmitTime,AutoApprovalTime,ApprovalTime,RejectionTime,"
    "RequesterFeedback,WorkTimeInSeconds,LifetimeApprovalRate,Last30DaysApprovalRate,Last7DaysApprovalRate,"
    "Input.study,Input.question,Input.image_url,Input.items,{answer},Approve,Reject"
)


def study_command(*arguments, status=0):
    done = CliRunner().invoke(main, ["study", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return re.sub(" +", " ", done.output)  # less the padding of tables


def make_photos(folder, count):
    folder.mkdir(exist_ok=True)
    photos = [folder / f"secret {number}.png" for number in range(count)]
    for number, photo in enumerate(photos):
        Image.new("RGB", (32, 24), (number, 100, 200)).save(photo)
    return photos


def caption(photo, term):
    text = f"a {term} dog runs" if term else "a dog runs"
    return {
        "image": str(photo),
        "caption": text,
        "factual": "a dog runs",
        "term": term,
        "polarity": "positive",
    }


def write_captions(path, results):
    path.write_text("".join(json.dumps(result) + "\n" for result in results))
    return path


def make_runs(folder, photos, terms=TERMS):
    for system, term in terms.items():
        (folder / system).mkdir()
        (folder / system / "results.json").write_text(json.dumps({"system": system}))
        write_captions(folder / system / "captions.jsonl", [caption(photo, term) for photo in photos])
    return [folder / system for system in terms]


def make_labels(folder, photos, classes=("happy", "sad", AWKWARD)):
    """Every photo has the first three classes as labels; as a test photo, the nth has the nth class."""
    folder.mkdir()
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        pairs = [(photo.name, label) for photo in photos for label in classes[:3]]
        csv.writer(file).writerows([("image", "label"), *pairs])
    (folder / "classes.txt").write_text("\n".join(classes), encoding="utf-8")
    for split in ("train", "val", "test"):
        lines = (f"{photo.name} {number % len(classes)}\n" for number, photo in enumerate(photos))
        (folder / f"{split}.txt").write_text("".join(lines))
    return folder


def make_study(folder, task, count=3, **options):
    photos = make_photos(folder / "photos", count)
    if task in ("labels", "classes"):
        sources = [make_labels(folder / "data", photos, **options), "--images", folder / "photos"]
    else:
        sources = make_runs(folder, photos, **options)
    study_command(task, *sources, "--out", folder / task)
    return folder / task


def answer_naming(question, *names):
    """The answer that picks the items with these labels or systems, in this order."""
    return " ".join(
        str(n) for name in names for n, item in enumerate(question.items, 1) if name in item.names
    )


def save_answers(folder, name, rows):
    """`rows` are (rater, question, answer, revision)."""
    identity = Study.read(folder).identity()
    lines = ["study,rater,question,answer,revision", *(",".join(map(str, (identity, *row))) for row in rows)]
    (folder / "answers" / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder / "answers" / name


def read_batch(folder):
    with (folder / "mturk" / "batch.csv").open(encoding="ascii", newline="") as file:
        return list(csv.DictReader(file))


def save_turk_results(path, assignments, column="Answer.taskAnswers"):
    """`assignments` are (HIT, worker, answer, further cells)."""
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, TURK_COLUMNS.format(answer=column).split(","), quoting=csv.QUOTE_ALL)
        writer.writeheader()
        for hit, worker, answer, cells in assignments:
            inputs = {f"Input.{name}": value for name, value in hit.items()}
            given = json.dumps([{"answer": answer}]) if column == "Answer.taskAnswers" else answer
            about = {
                "WorkerId": worker,
                "AssignmentId": worker + hit["question"],
                "AssignmentStatus": "Submitted",
            }
            writer.writerow({**inputs, **about, column: given, **cells})
    return path
