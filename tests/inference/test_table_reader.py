import gzip
import lzma

import pytest

from pipeline.inference.table_reader import read_table
from pipeline.utils.errors import ClaimgraphError

EXPECTED_ROWS = [
    ["subject", "relation", "object"],
    ["Mara", "says", "yes, gladly"],
    ["Jo", "has", "é"],
]


@pytest.mark.parametrize(
    "data",
    [
        'subject,relation,object\nMara,says,"yes, gladly"\nJo,has,é\n'.encode(),
        "subject;relation;object\r\nMara;says;yes, gladly\r\n;;\r\nJo;has;é".encode("utf-8-sig"),
        'subject\trelation\tobject\nMara\tsays\t"yes, gladly"\n\nJo\thas\té\n'.encode("utf-16"),
        'subject,relation,object\nMara,says,"yes, gladly"\nJo,has,é\n'.encode("cp1252"),
        'My facts\n\nsubject, relation, object\nMara, says, "yes, gladly"\nJo, has, é'.encode(),
        'My facts,,\nsubject,relation,object\nMara,says,"yes, gladly"\nJo,has,é,,'.encode(),
    ],
)
def test_read_table_handles_delimiters_encodings_and_title_rows(tmp_path, data):
    (tmp_path / "a.csv").write_bytes(data)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(data))
    assert read_table(tmp_path / "a.csv") == read_table(tmp_path / "a.csv.gz") == EXPECTED_ROWS


@pytest.mark.parametrize("text", ['a,b\nc,d\ne,"f\ng,h\n', 'a\tb\nc\td\ne\t"f\ng\th\n'])
def test_read_table_unclosed_quote_is_literal(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    assert read_table(tmp_path / "a.csv")[2:] == [["e", '"f'], ["g", "h"]]


def test_read_table_unquoted_tsv_keeps_each_row(tmp_path):
    (tmp_path / "a.tsv.xz").write_bytes(lzma.compress(b'a\tb\nc\t"d\ne\tf\ng\t12"\n'))
    assert read_table(tmp_path / "a.tsv.xz")[1:] == [["c", '"d'], ["e", "f"], ["g", '12"']]


@pytest.mark.parametrize(
    ("name", "data", "expected_message"),
    [
        ("a.csv", b"", "no columns"),
        ("a.csv", b"a,b\nc,d\ne,f,g", "'e' has 3 cells, not 2"),
        ("a.csv", b'a,b\nc,d\n"e"x,f,g\nh,i\n', "line 3: a quote"),
        ("a.gz", gzip.compress(b"a,b\n" * 99)[:-9], "cannot read"),
    ],
)
def test_read_table_invalid_file_raises_error(tmp_path, name, data, expected_message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ClaimgraphError, match=expected_message):
        read_table(tmp_path / name)
