"""Invented questions in each public data set's layout."""

import gzip
import json

import pytest

BOATS = [["Boat", "Skipper", "Catch"], ["Gull", "Ana Reyes", "1,200"], ["Tern", "Bo Lind", "95"]]


def lines(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def tabs(*rows):
    return "".join("\t".join(row) + "\n" for row in rows)


LAYOUTS = {
    "wikitq/data/random-split-1-dev.tsv": tabs(
        ["id", "utterance", "context", "targetValue"],
        ["nt-1", '"gull" caught how much?', "csv/1-csv/1.csv", "1,200"],
        ["nt-2", "which boats are there?", "csv/1-csv/1.csv", r"Gull|The \p Tern"],
    ),
    "wikitq/tagged/data/training.tagged": tabs(
        ["id", "targetCanon"], ["nt-1", "1200.0"], ["nt-2", r"Gull|The \p Tern"]
    ),
    "wikitq/misc/table-metadata.tsv": tabs(
        ["contextId", "title", "headers", "caption"],
        ["csv/1-csv/1.csv", "Port Sorrel", "Fleet|Catches", ""],
    ),
    "wikitq/csv/1-csv/1.csv": (
        '"Boat","Skipper","Catch"\n"Gull","Ana \\"Red\\"\nReyes","1,200"\n"The | Tern","Bo","95"\n'
    ),
    "tabfact/tokenized_data/val_examples.json": json.dumps(
        {"1-1.html.csv": [["gull catch the most", "tern catch the most"], [1, 0], "port sorrel"]}
    ),
    "tabfact/data/all_csv/1-1.html.csv": 'boat#catch\r\n"gull#1200\r\ntern#95\r\n',
    "fetaqa/data/fetaQA-v1_dev.jsonl": lines(
        {
            "feta_id": 7,
            "table_page_title": "Port Sorrel",
            "table_section_title": "Fleet",
            "table_array": BOATS,
            "question": "Who caught the most?",
            "answer": "Ana Reyes caught the most on the Gull.",
        }
    ),
    "sqa/random-split-1-dev.tsv": tabs(
        [
            "id",
            "annotator",
            "position",
            "question",
            "table_file",
            "answer_coordinates",
            "answer_text",
        ],
        ["q", "0", "1", "which caught less?", "table_csv/1.csv", "['(1, 0)']", "['Tern']"],
        [
            "q",
            "0",
            "0",
            "which boats?",
            "table_csv/1.csv",
            "['(0, 0)', '(1, 0)']",
            "['Gull', 'Tern']",
        ],
    ),
    "sqa/table_csv/1.csv": 'Boat,Catch\nGull,"1,200"\nTern,95\n',
    "mmqa/dataset/MMQA_dev.jsonl.gz": lines(
        {
            "qid": "m1",
            "question": "Which boat with a red hull was built in Oslo?",
            "answers": [{"answer": "Tern"}],
            "metadata": {"table_id": "t", "text_doc_ids": ["p1", "p2"], "image_doc_ids": ["i"]},
        }
    ),
    "mmqa/dataset/MMQA_tables.jsonl.gz": lines(
        {
            "id": "t",
            "title": "Port Sorrel",
            "table": {
                "table_name": "Fleet",
                "header": [{"column_name": name} for name in BOATS[0]],
                "table_rows": [[{"text": cell, "links": []} for cell in row] for row in BOATS[1:]],
            },
        }
    ),
    "mmqa/dataset/MMQA_texts.jsonl.gz": lines(
        {"id": "p1", "title": "Tern", "text": "The Tern was built in Oslo."},
        {"id": "p2", "title": "Tern", "text": "She was launched in spring."},
        {"id": "p3", "title": "Skua", "text": "Another question's passage."},
    ),
    "mmqa/dataset/MMQA_images.jsonl.gz": lines({"id": "i", "title": "Tern", "path": "Tern.png"}),
}


@pytest.fixture
def data(tmp_path):
    from PIL import Image

    for name, text in LAYOUTS.items():
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    (tmp_path / "mmqa/final_dataset_images").mkdir()
    Image.new("RGB", (8, 8), "red").save(tmp_path / "mmqa/final_dataset_images/Tern.png")
    return tmp_path
