import json

import pytest

from judge_workbench.decoding import decoded, encoding_of
from judge_workbench.documents import file_text
from judge_workbench.errors import InputError
from judge_workbench.readers import read_data
from judge_workbench.store.edited import read_edited

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
WESTERN = ["é", "€20", "© Acme™", "Hyvää päivää", "«\xa0été\xa0»", "don’t", "a|{}[]$$%%^^\x1b[0m", "plain"]
REGIONAL = {"shift_jis": "営業時間は何時ですか", "gbk": "北京是中国的首都。", "cp1251": "Привет, мир"}
ASCII_ROWS = "".join(f"{number},{'x' * 4000}\n" for number in range(300))


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize("form", ["id,output\n1,{}\n", '{{"output":"{}"}}', "# coding: cp1252\nname: {}?\n"])
def test_a_short_text_comes_back_as_it_was_written(form, encoding):
    for word in WESTERN + (["😀", *REGIONAL.values()] if encoding in UNICODE else []):
        assert decoded("x", form.format(word).encode(encoding)) == form.format(word)


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("size", [8, 12, 16, 20])
def test_a_chunk_may_end_inside_a_character(encoding, size):
    for padding in range(8):
        text = f"id,{'x' * padding}😀😀é€😀,ok\n"
        content = text.encode(encoding)
        chunks = [content[:size], content[size:]]
        found = encoding_of("x", chunks.__iter__)
        assert content.decode(found).removeprefix("\ufeff") == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
def test_the_first_accent_may_come_after_a_megabyte(tmp_path, encoding):
    (path := tmp_path / "runs.csv").write_bytes(f"id,output\n{ASCII_ROWS}last,€20 café\n".encode(encoding))
    assert read_data(path).runs[-1].output == "€20 café"


@pytest.mark.parametrize("encoding", REGIONAL)
@pytest.mark.parametrize(("before", "line"), [("", 2), (ASCII_ROWS, 302)], ids=["early", "late"])
def test_a_regional_encoding_is_refused_at_its_line(tmp_path, encoding, before, line):
    (path := tmp_path / "runs.csv").write_bytes(f"id,output\n{before}z,{REGIONAL[encoding]}".encode(encoding))
    with pytest.raises(InputError, match=f"line {line}: it is not valid UTF-8"):
        read_data(path)


@pytest.mark.parametrize(("first", "last"), [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_encodings_that_mix_far_apart_are_refused(tmp_path, first, last):
    path = tmp_path / "runs.csv"
    path.write_bytes(f"id,output\na,café\n{ASCII_ROWS}".encode(first) + "z,café\n".encode(last))
    with pytest.raises(InputError, match="mixes encodings"):
        read_data(path)


def test_a_byte_order_mark_is_believed():
    with pytest.raises(InputError, match="line 2: it is not valid UTF-8"):
        decoded("x", b"\xef\xbb\xbfid,output\n1,caf\xe9\n")


@pytest.mark.parametrize("encoding", ["utf-32", "utf-16-le", "cp1252"])
def test_rubrics_and_edited_reports_take_the_same_encodings(tmp_path, encoding):
    (path := tmp_path / "file").write_bytes('{"name":\r\n"café"}'.encode(encoding))
    assert json.loads(file_text(path, "rubric")) == read_edited(path, "report", 1000) == {"name": "café"}


def test_a_rubric_in_a_regional_encoding_is_refused(tmp_path):
    (path := tmp_path / "rubric.yaml").write_bytes("name: x\nquestion: Ответ верный?".encode("cp1251"))
    with pytest.raises(InputError, match="line 2: it is not valid UTF-8"):
        file_text(path, "rubric")
