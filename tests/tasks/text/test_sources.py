import csv
import gzip
import io
import json
import shutil
import unicodedata
import zipfile
from pathlib import Path

import openpyxl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from attribution_benchmark import BenchmarkError
from attribution_benchmark._base.files import digest
from attribution_tasks.reading import files as reading
from attribution_tasks.text.sources.base import Columns
from attribution_tasks.text.sources.beer import BEER
from attribution_tasks.text.sources.own import TEXTS
from attribution_tasks.text.sources.vectors import word_vectors
from attribution_tasks.text.words import words_of
from support import built, command, sentences, write

SAMPLE = [
    'The café\'s ale, "dark"; costs 5 € and is good',
    "A second one\nwith a break in the middle",
    "and an ordinary third of some length",
]


def read(file, source=TEXTS, **columns):
    return [words_of(text.text, 999) for text in source.texts(Path(file), Columns(**columns))]


def as_words(texts):
    return [words_of(text, 999) for text in texts]


def table(texts, header=("id", "text"), **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows([header, *enumerate(texts)])
    return out.getvalue()


def zipped(name, content):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
        archive.writestr(f"__MACOSX/._{name}", b"\0")
    return out.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


FORMS = {
    "table.zip": zipped("t.csv", table(SAMPLE)),
    "sheet.xlsx": workbook([["My export"], [], ["id", "Text"], *enumerate(SAMPLE)]),
    "one-line.json": json.dumps([{"text": text, "pad": "x" * 400_000} for text in SAMPLE]).encode(),
    "plain.csv": table(SAMPLE, lineterminator="\n").encode(),
    "bom.csv": table(SAMPLE).encode("utf-8-sig"),
    "wide.csv": table(SAMPLE).encode("utf-16"),
    "windows.csv": table(SAMPLE).encode("cp1252"),
    "semicolons.csv": table(SAMPLE, delimiter=";").encode(),
    "tabs.TSV": table(SAMPLE, delimiter="\t").encode(),
    "title.csv": ("My export,\r\n\r\n" + table(SAMPLE)).encode(),
    "title-and-odd-name.csv": ("My export\r\n" + table(SAMPLE, ("id", "opinion"), delimiter=";")).encode(),
    "case.csv": table(SAMPLE, ("ID", " Text ")).encode(),
    "gaps.csv": (table(SAMPLE).replace("\r\n", "\r\n,\r\n\r\n")).encode(),
    "packed.csv.gz": gzip.compress(table(SAMPLE).encode(), mtime=0),
    "lines.jsonl": "\n".join(json.dumps({"n": 1, "body": text}) for text in SAMPLE).encode(),
    "array.json": json.dumps(SAMPLE, indent=1).encode(),
    "lines.txt": "\r\n".join(text.replace("\n", " ").upper() for text in SAMPLE).encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_as_the_clean_one(name):
    Path(name).write_bytes(FORMS[name])
    assert read(name) == as_words(SAMPLE)


@given(
    texts=st.lists(st.text(' ,;|\t"\néß€ab', max_size=30).map(lambda text: f"word {text}"), min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_tables_survive_any_delimiter_and_encoding(tmp_path_factory, texts, delimiter, encoding):
    (file := tmp_path_factory.getbasetemp() / "t.csv").write_bytes(table(texts, delimiter=delimiter).encode(encoding))
    try:
        assert read(file) == as_words(texts)
    except BenchmarkError as error:
        assert "could be one quoted cell" in str(error) and any({"\t", "\n"} <= set(text) for text in texts)


def test_a_quoted_cell_that_looks_like_rows_stops_the_run():
    with pytest.raises(BenchmarkError, match="line 2: this could be one quoted cell that holds tabs, or 2 rows"):
        read(write("t.tsv", 'id\ttext\n0\t"first line\n\tindented line"\n1\tanother text\n'))


def test_parquet_saved_datasets_and_hub_names(tmp_path, monkeypatch):
    import datasets

    dataset = datasets.Dataset.from_dict({"sentence": SAMPLE, "label": [0, 1, 0]})
    dataset.to_parquet("t.parquet")
    monkeypatch.setattr(
        datasets,
        "load_dataset",
        lambda name, config, revision: {"owner/set": datasets.DatasetDict(train=dataset)}[name],
    )
    assert read("t.parquet") == read(TEXTS.resolve("hf:owner/set", tmp_path)) == as_words(SAMPLE)
    with pytest.raises(BenchmarkError, match="could not be loaded"):
        TEXTS.resolve("hf:other", tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"id,text\n1,fine\n2,one, two\n", "line 3: 3 values under 2 columns"),
        ("a.csv", b'id,text\n1,"never closed\n2,x\n', "line 2: a quotation mark does not close"),
        ("a.csv", b'id,text\n1,"Great\n2,fair\n3,a 12"\n', "line 2: a quotation mark does not close"),
        ("a.csv", b'text\nfine\n"Great\nhe said "hi" to me\n', "line 3: a quotation mark does not close"),
        ("a.csv", b"it was a very good beer\nit was not so good\n", "line 1: .*--no-header"),
        ("a.txt", "Le café était très bon\n".encode() * 30 + b"\x92", "encoding is unclear. Give --encoding"),
        ("a.xls", b"\xd0\xcf", "not read from .xls files"),
        ("a.csv", b"pros,cons\nit is very good indeed,it is very bad indeed\n", "--text-column"),
        ("a.csv", b"", "holds no rows"),
        ("a.jsonl", b'{"text": "x"}\n{"text": \n', "line 2: not JSON"),
        ("a.txt", bytes(range(256)), "is not text"),
        ("a.txt.gz", gzip.compress(b"x" * 99, mtime=0)[:-9], "damaged gzip"),
        ("a.txt.gz", gzip.compress(b"x\n" * 999, mtime=0), "larger than the limit"),
        ("a.txt", b"short\n" + b"x" * 301, "line 2: longer than the limit"),
        ("a.zip", zipped("t.csv", table(SAMPLE))[:-30], "damaged zip"),
        ("a.zip", zipped("t.txt", "x\n" * 999), "larger than the limit"),
        ("a.xlsx", b"junk", "not a valid .xlsx"),
        ("a.json", b'["x", "y', "item 2: not JSON"),
        ("a.parquet", b"junk", "Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_line_and_cause(monkeypatch, name, content, cause):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 1000)
    monkeypatch.setattr(reading, "MAX_LINE_CHARACTERS", 300)
    Path(name).write_bytes(content)
    with pytest.raises(BenchmarkError, match=f"^{name}.*{cause}"):
        read(name)


@pytest.mark.parametrize("closing", ['the glass was 12"', 'he said "hi" to me', "no mark closes it"])
def test_a_stray_quotation_mark_between_tabs_is_text(closing):
    texts = ['"Great beer, he said', "second review here", closing, "fourth review here"]
    write("t.tsv", "text\tlabel\n" + "".join(f"{text}\t{at % 2}\n" for at, text in enumerate(texts)))
    assert [text.text for text in TEXTS.texts(Path("t.tsv"), Columns())] == texts


def test_no_file_is_passed_over_for_its_name():
    for name in ("licensed_pubs.txt", "readme.txt", "shops.txt", ".DS_Store"):
        write(f"notes/{name}", f"from {name}")
    how = reading.Reading()
    texts = [text.text for text in TEXTS.texts(Path("notes"), Columns(), how)]
    assert texts == ["from licensed_pubs.txt", "from readme.txt", "from shops.txt"]
    assert "Hidden files left out: 1." in how.notes() and len(TEXTS.files(Path("notes"))) == 3


def test_texts_without_a_header_keep_their_first_row():
    write("t.tsv", "ham\tsee you at the station\nspam\tyou have won a prize today\nham\tcall me when you are home\n")
    assert [words[0] for words in read("t.tsv")] == ["see", "you", "call"]


def test_a_column_of_json_lines_may_first_appear_late():
    write("t.jsonl", '{"title": "a"}\n' * 1200 + '{"review": "late"}\n')
    assert read("t.jsonl", text="review") == [("late",)]
    with pytest.raises(BenchmarkError, match=r"line 1201: no 'title', but 'review'"):
        read("t.jsonl")


def test_the_four_forms_of_beeradvocate():
    texts = ["a fine\tale", "the worst"]
    write("beer/lei.txt", "".join(f"0.5 1.0 0.2 0.4 0.6\t{text}\n" for text in texts))
    write("beer/mcauley.json", "".join(f"{ {'review/overall': '4', 'review/text': text} }\n" for text in texts) + "{}")
    write("beer/snap.txt", "".join(f"beer/name: X\nreview/text: {text}\n\n" for text in texts))
    Path("beer/table.csv.gz").write_bytes(gzip.compress(table(texts, ("", "review/text")).encode()))
    assert read("beer", BEER) == as_words(texts) * 4
    with pytest.raises(BenchmarkError, match="line 1: expected a dict literal"):
        read(write("code.json", "{'review/text': open('made', 'w').name}"), BEER)
    assert not Path("made").exists()


def test_real_reviews_are_read_whole(real_data):
    counts = {
        file.name: sum(1 for _ in BEER.texts(file, Columns())) for file in BEER.files(real_data / "beer").values()
    }
    assert counts["mcauley_sample.json"] == counts["reviews_sample.csv"] == 400 and sum(counts.values()) == 30_800


def test_duplicates_go_before_splitting():
    write("t.txt", "\n".join(sentences(400) + [text.upper() for text in sentences(400)]))
    _, data, _ = built("texts", texts="t.txt")
    splits = [[document.words for document in members] for members in data._pool.splits.values()]
    assert 350 < sum(map(len, splits)) == len({words for split in splits for words in split}) <= 400


def test_the_stand_in_reviews():
    reviews = as_words(sentences(5000))
    words = [word for review in reviews for word in review]
    assert len(set(words)) >= 1000 and len({len(review) for review in reviews}) > 100
    assert 0.07 <= sum(word in ("a", "an", "the") for word in words) / len(words) <= 0.09
    # The source's digest covers the grammar but not the generator, so this pins that.
    assert digest(reviews)[:8] == "1166632a"


def test_words():
    assert words_of("Don\N{RIGHT SINGLE QUOTATION MARK}t re-use Cafe\u0301's 啤酒...", 99) == (
        "do",
        "n't",
        "re-use",
        "café",
        "'s",
        "啤",
        "酒",
        "...",
    )


@pytest.mark.parametrize("header", ["", "3 2\n"])
def test_word2vec_and_glove_files(header):
    found = word_vectors(write("v.txt", header + "the 3 4\n. . . 1 0\nale 0 2\n"), ["ale", "the", "unheard"])
    torch.testing.assert_close(found[:2], torch.tensor([[0, 1], [0.6, 0.8]]))
    assert found[2].norm() == pytest.approx(1)
    with pytest.raises(BenchmarkError, match="expected a word and 2 numbers"):
        word_vectors(write("v.txt", header + "the 3 4\nale 1\n"), ["the"])


@pytest.mark.parametrize(
    ("encoding", "named", "sentence", "script"),
    [
        ("gbk", "gb18030", "这个商品质量很好\uff0c我们非常喜欢\uff0c下次还会再来购买", "CJK"),
        (
            "cp1251",
            "cp1251",
            "это очень хороший товар, мы купим такой же снова для всей нашей большой семьи",
            "CYRILLIC",
        ),
    ],
)
def test_other_scripts_are_decoded_and_get_planted_words_of_their_own(encoding, named, sentence, script):
    rare = [f"{sentence[:2]}{letter}" if number < 20 else "" for number, letter in enumerate((sentence * 40)[:400])]
    Path("t.csv").write_bytes(table(f"{sentence} {word} {number}" for number, word in enumerate(rare)).encode(encoding))
    preview = ["preview", "--task", "texts", "--data", "texts=t.csv", "--trials", "1"]
    shown = command(*preview).out
    assert f"read as {named}" in shown and sentence[-2:] in shown.replace(" ", "")
    assert unicodedata.name(shown.split("class 0")[1].split("[[")[1][0]).startswith(script)
    assert "read as iso8859-1" in command(*preview, "--encoding", "latin-1").out
    assert "is not all in utf-8" in command(*preview, "--encoding", "utf-8", expect=2).err


def test_capitals_are_kept_on_request():
    from attribution_benchmark._engine.plan.task_loading import load_task

    task = write("t.toml", 'format_version = 1\nsource = { name = "texts" }\nmodel = { cased = true }')
    write("t.txt", "\n".join(f"The ale from Bavaria, number {number}" for number in range(300)))
    assert "Bavaria" in built(load_task(task), texts="t.txt")[1].examples("test", [0], 0).names[0]


def test_a_cased_tokenizer_keeps_capitals_by_itself(encoder):
    import transformers

    from attribution_benchmark._engine.plan.task_loading import load_task

    shutil.copytree(encoder, "cased")
    vocabulary = transformers.AutoTokenizer.from_pretrained(encoder).get_vocab()
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained("cased")
    for folder, cased in (("cased", True), (encoder, None)):
        task = f'format_version = 1\nsource = {{ name = "texts" }}\nmodel = {{ name = "transformers:{folder}" }}'
        assert load_task(write("t.toml", task)).trials[0].data.columns.cased is cased
