import io
import json
import sys
import zipfile
from pathlib import Path

import pytest

from ragwhy.drafting import readers
from ragwhy.drafting.documents import read_documents
from tests.drafting.test_golden import COMMAND, corpus, saved, task, write, writer
from tests.servers import completion
from tests.support import cli

SECRET = "Zx81Qm42Lp07"
LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<01><01>]"


def pdf(*lines, trailer=""):
    stream = "BT /F 12 Tf 14 TL 50 700 Td " + " ".join(f"({line})'" for line in lines) + " ET"
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources{font}>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def paragraph(text):
    return f"<p><r><t>{text}</t></r></p>"


def docx(body):
    namespace, data = "http://schemas.openxmlformats.org/wordprocessingml/2006/main", io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f'<document xmlns="{namespace}"><body>{body}</body></document>')
    return data.getvalue()


def read(name, content):
    write({name: content})
    return read_documents(Path("docs"))[name]


@pytest.mark.parametrize(
    ("name", "content", "quote", "chunk"),
    [
        (
            "refunds.PDF",
            pdf("Refunds reach the card of the cus-", "tomer within seven working days."),
            "Refunds reach the card of the customer within seven working days.",
            "Reﬁlls. Refunds reach the card\nof the cus-\ntomer within seven  working days.",
        ),
        (
            "refunds.docx",
            docx(paragraph("Возврат денег занимает семь рабочих дней.")),
            "Возврат денег занимает семь рабочих дней.",
            "# Возврат\n\nВозврат денег занимает **семь** рабочих дней.",
        ),
        (
            "plans.csv",
            "plan;price\nStarter for freelancers;9,50 euros\n",
            "plan: Starter for freelancers price: 9,50 euros",
            "| plan | price |\n| --- | --- |\n| Starter for freelancers | 9,50 euros |",
        ),
    ],
    ids=["pdf", "docx", "csv"],
)
def test_a_label_matches_the_chunk_of_another_loader(provider, name, content, quote, chunk):
    write({name: content}), provider(lambda _: completion(passage=quote, question=f"{quote[:7]}?", reference=quote))
    assert cli(*COMMAND, "--count", 1).exit_code == 0
    (row,) = saved()
    assert row.relevant_ids == {name: 1}
    Path("run.json").write_text(json.dumps([{"question": row.question, "answer": quote, "contexts": [chunk]}]))
    assert json.loads(cli("eval", "run.json", "--golden", "golden.jsonl", "--json").stdout)["means"]["hit@1"] == 1


def test_a_pdf_keeps_its_hyphens_and_line_ends():
    assert read("a.pdf", pdf("Ask the cus-", "tomer for", "a receipt.")) == "Ask the cus-\ntomer for\na receipt."


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", ";\t|")
def test_each_cell_of_a_table_stands_beside_its_heading(encoding, separator):
    table = 'Цены\r\nТариф;Цена, евро;Срок\r\nСтарт;9,50;"один\r\nгод"\r\n\r\n团队;29,00;\r\n'.replace(";", separator)
    assert read("a.csv", table.encode(encoding)).split("\n\n") == [
        "Цены",
        "Тариф\tЦена, евро\tСрок",
        "Тариф: Старт\nЦена, евро: 9,50\nСрок: один год",
        "Тариф: 团队\nЦена, евро: 29,00",
    ]


def test_credentials_in_tables_are_masked(caplog):
    rows = [["System", "User", "Password"], ["Payroll", "", SECRET]]
    table = "".join(f"<tr>{''.join(f'<tc>{paragraph(cell)}</tc>' for cell in row)}</tr>" for row in rows)
    files = {
        "a.docx": docx(f"<tbl>{table}</tbl>"),
        "above.csv": f"the name of the system in use;password\nPayroll;{SECRET}",
        "left.csv": f"name;value\nregion;west\npassword;{SECRET}",
    }
    write(files)
    documents = read_documents(Path("docs"))
    assert documents.keys() == files.keys() and SECRET not in str(documents)
    assert f"credential in: {', '.join(files)}" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("cut.pdf", pdf("Four words stand here.")[:60], "damaged or encrypted"),
        ("empty.pdf", b"", "damaged or encrypted"),
        ("locked.pdf", pdf("Four words stand here.", trailer=LOCK), "damaged or encrypted"),
        ("scan.pdf", pdf(), "a scan needs OCR first"),
        ("long.pdf", pdf(*["word " * 15] * 40), "MB unpacked"),
        ("cut.docx", docx(paragraph("Four words stand here."))[:60], "damaged or encrypted"),
        ("unclosed.docx", docx("<p>"), "damaged or encrypted"),
        ("long.docx", docx(paragraph("word " * 500)), "MB unpacked"),
        ("empty.csv", b"", "next to no text"),
        ("wide.csv", "word " * 100 + "\nx" * 100, "MB with the headings beside every row"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_an_unreadable_file_is_named_and_the_rest_is_used(provider, monkeypatch, name, content, reason):
    monkeypatch.setattr(readers, "LARGEST", 2000)
    corpus(1), write({name: content})
    server, result = provider(writer), cli(*COMMAND, "--count", 1)
    assert result.exit_code == 0 and f"{reason}): {name}" in result.stderr
    assert [task(request)[0]["document"] for request in server.requests] == ["billing/plan0.md"]


def test_without_the_extra_only_pdf_and_word_are_skipped(monkeypatch, provider):
    monkeypatch.setitem(sys.modules, "pypdfium2", None), monkeypatch.setitem(sys.modules, "mammoth", None)
    write({"a.pdf": pdf("Four words stand here."), "b.docx": docx(paragraph("Four words stand here."))})
    provider(writer)
    result = cli(*COMMAND)
    assert result.exit_code == 2 and 'pip install ".[documents]"' in result.stderr and "a.pdf, b.docx" in result.stderr
    assert read("c.csv", "plan,price\nStarter,nine")
