import json
import subprocess

from pysenti.scoring import tokenize


def test_agrees_with_stanfords_tokenizer_on_real_captions(meteor_jar, shared_data):
    from pycocoevalcap.tokenizer.ptbtokenizer import PUNCTUATIONS, STANFORD_CORENLP_3_4_1_JAR

    flickr = (shared_data / "flickr8k" / "Flickr8k.token.txt").read_text().splitlines()
    coco = json.loads((shared_data / "coco-mini" / "captions_val2017.json").read_text())
    senticap = json.loads((shared_data / "senticap" / "senticap_dataset.json").read_text())
    captions = [
        *(line.split("\t")[1] for line in flickr),
        *(annotation["caption"] for annotation in coco["annotations"]),
        *(sentence["raw"] for image in senticap["images"] for sentence in image["sentences"]),
    ]
    jar = meteor_jar.parent.parent / "tokenizer" / STANFORD_CORENLP_3_4_1_JAR
    lines = subprocess.check_output(
        ["java", "-cp", jar, "edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"],
        input="\n".join(" ".join(caption.split()) for caption in captions),
        encoding="utf-8",
    ).splitlines()
    expected = [[word for word in line.split() if word not in PUNCTUATIONS] for line in lines]
    assert len(expected) == len(captions) == 49_724
    assert [caption for caption, words in zip(captions, expected) if tokenize(caption) != words] == []
