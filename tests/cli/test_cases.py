"""upsweep test: both case formats, as people have them, and how a failure is told."""

import json
import math
from pathlib import Path

import pytest

CPU = ("--backend", "cpu")


def tensor(values, dtype="float32", **keys):
    data = {"kind": "values", "values": values}
    return {"dtype": dtype, "shape": [len(values)], "data": data} | keys


def cumsum(name="sums", x=None, y=None, **keys):
    ports = {"inputs": {"x": x or tensor([1, 2])}, "outputs": {"y": y or tensor([1, 3])}}
    return {"name": name, "args": {"axis": 0}} | ports | keys


def last_line(result):
    return result.stdout.splitlines()[-1]


GOOD = json.dumps(
    {"op": "CumSum", "cases": [cumsum("café // not /* a comment,]")]}, indent=1, ensure_ascii=False
)
FORMS = {
    "byte-order mark": GOOD.encode("utf-8-sig"),
    "utf-16": GOOD.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + GOOD).encode("utf-16-be"),
    "crlf": GOOD.replace("\n", "\r\n").encode(),
    "comments": ("// one\r/* two\n*/" + GOOD + " // three").encode(),
    "trailing commas": GOOD.replace("\n ]\n}", ", /* last */ ],}").encode(),
    "table bars": ("".join(f"| {line.strip()} |\n" for line in GOOD.split("\n")) + "|\n").encode(),
    "no-break spaces": GOOD.replace("\n ", "\n\xa0").encode(),
    "letter case": GOOD.replace("CumSum", "AI.ONNX.CUMSUM").replace("axis", "Axis").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_file(upsweep, form):
    Path("copied.txt").write_bytes(FORMS[form])
    result = upsweep("test", "copied.txt", *CPU, "--filter", "café // not /* a comment,]")
    assert last_line(result) == "1 passed, 0 failed"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_other_encodings_are_refused_with_the_cause(upsweep, encoding):
    Path("cases.json").write_bytes(GOOD.encode(encoding))
    message = upsweep("test", "cases.json", *CPU, status=2).stderr
    assert "UTF-32, or UTF-16 with no byte-order mark" in message and "save it as UTF-8" in message


def test_minus_zero_keeps_its_sign(upsweep):
    case = cumsum(x=tensor(["zero"]), y=tensor([1]))
    Path("cases.json").write_text(json.dumps({"cases": [case]}).replace('"zero"', "-0"))
    assert "y[0] is -0," in upsweep("test", "cases.json", "--op", "CumProd", *CPU, status=1).stdout


def test_a_failure_gives_the_case_variant_position_and_both_values(upsweep, case_file, backend):
    name = case_file([cumsum(), cumsum("wrong", y=tensor([1, 4]))], op="CumSum")
    result = upsweep("test", name, "--backend", backend, status=1)
    assert f"FAIL wrong ({backend}, variant " in result.stdout
    assert "y[1] is 3, but the case states 4" in result.stdout
    assert "the reference disagrees with the stated values too" in result.stdout
    assert last_line(result) == "1 passed, 1 failed"


def test_without_data_an_output_is_held_to_the_reference(upsweep, case_file):
    """A long product's bits are each device's own, except in serial order."""
    x = {"dtype": "float32", "shape": [10000], "data": {"kind": "constant", "value": 1.0001}}
    name = case_file(
        [cumsum(x=x, y={"dtype": "float32", "shape": [10000]}, tolerance=0)], op="CumProd"
    )
    assert "but the reference gives" in upsweep("test", name, *CPU, status=1).stdout
    upsweep("test", name, *CPU, "--order", "serial")


@pytest.mark.parametrize(
    ("x", "y", "keys", "passes"),
    [
        (tensor([100]), tensor([100.00009]), {}, True),
        (tensor([100]), tensor([100.0002]), {}, False),
        (tensor([100]), tensor([100.00009]), {"tolerance": 0}, False),
        (tensor([100]), tensor([101], tolerance=1), {"tolerance": 0}, True),
        (tensor([100]), tensor([101]), {"relTolerance": 0.01}, True),
        (tensor([100], "float16"), tensor([100.0625], "float16"), {}, True),
        (tensor(["NaN"]), tensor(["NaN"]), {}, True),
        (tensor([-math.inf, math.nan]), tensor(["-Infinity", "NaN"]), {}, True),
        (tensor([math.inf]), tensor([-math.inf]), {}, False),
        (tensor(["NaN"]), tensor([1], allowNaN=True), {}, False),
        (tensor([1]), tensor(["Infinity"]), {"relTolerance": 1}, False),
        (tensor([2**62], "int64"), tensor([str(2**62)], "int64"), {}, True),
        (tensor([2**62], "int64"), tensor([2**62 + 1], "int64"), {"tolerance": 9}, False),
    ],
)
def test_tolerances(upsweep, case_file, x, y, keys, passes):
    upsweep(
        "test", case_file([cumsum(x=x, y=y, **keys)], op="CumSum"), *CPU, status=int(not passes)
    )


def test_generated_data(upsweep, case_file):
    def copy(data, values):
        x = {"dtype": "float64", "shape": [3]} | ({"data": data} if data else {})
        return cumsum(
            x=x, y=tensor(values, "float64"), args={"noop_with_empty_axes": 1}, tolerance=1e-15
        )

    wave = {"kind": "fillFloat32", "sinStep": 2, "cosStep": 3, "scale": 4, "offset": 5}
    cases = [
        copy({"kind": "cycle", "values": {"$ref": "#/fixtureArrays/pair"}}, [7, 8, 7]),
        copy({"kind": "linspace", "start": 1, "end": 0}, [1, 0.5, 0]),
        copy(wave, [5 + 4 * math.sin(2 * i) * math.cos(3 * i) for i in range(3)]),
        copy(None, [math.sin(0.17 * i) * math.cos(0.29 * i) for i in range(3)]),
    ]
    name = case_file(cases, op="ReduceMax", fixtureArrays={"pair": [7, 8]})
    assert last_line(upsweep("test", name, *CPU)) == "4 passed, 0 failed"


def test_the_grouped_format(upsweep):
    def group(op, attribute, second, expected):
        x = {"data": [1, 2, 3, 4], "dims": [2, 2], "type": "int32"}
        inputs = [x, {"data": second, "dims": [], "type": "int64"}]
        case = {"name": "c", "inputs": inputs, "outputs": [expected | {"type": "int32"}]}
        return {"name": op, "operator": op, "attributes": [attribute], "cases": [case]}

    groups = [
        group(
            "CumSum", {"name": "reverse", "data": 1}, [1], {"data": [3, 2, 7, 4], "dims": [2, 2]}
        ),
        group("ReduceProd", {"name": "keepdims", "data": 0}, None, {"data": [24], "dims": []}),
        group("ReduceSum", {"name": "keepdims", "data": 0}, [0], {"data": [4, 7], "dims": [2]}),
    ]
    Path("groups.jsonc").write_text(json.dumps(groups))
    result = upsweep("test", ".", *CPU, status=1)
    assert "FAIL ReduceSum: c " in result.stdout
    assert last_line(result) == "2 passed, 1 failed"


def ones(*shape):
    return {"dtype": "float32", "shape": shape, "data": {"kind": "constant", "value": 1}}


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        (cumsum(attrs={"revrese": 1}), "unknown setting 'revrese'; did you mean 'reverse'?"),
        (cumsum(attrs={"reverse": 2}), "reverse is '2', but must be 0 or 1"),
        (cumsum(atrs={"reverse": 1}), "did you mean 'attrs'?"),
        (cumsum(reverse=1), "settings go in 'attrs'"),
        (cumsum(attrs={"reverse": 1, "Reverse": 0}), "is given twice"),
        (cumsum(inputs={}), "inputs: 'x' is missing"),
        (cumsum(outputs={"z": ones(2)}), "unknown output 'z'"),
        (cumsum(op="Gather"), "unknown operator 'Gather'"),
        (cumsum(x=tensor([1, 2], "flaot32")), "did you mean 'float32'?"),
        (cumsum(x=tensor([1, 2, 3], shape=[2])), "x: shape [2] needs 2 values, but 3 are given"),
        (cumsum(x=tensor([1, "two"])), "values: expected a number, but found 'two'"),
        (cumsum(x=tensor({"$ref": "#/fixtureArrays/no"})), "names no array"),
        (cumsum(x=tensor([1, 256], "uint8"), y=tensor([1, 1], "uint8")), "256 does not fit uint8"),
        (cumsum(y=ones(3)), "the case expects float32 [3], but the result is float32 [2]"),
        (cumsum(tolerance=-1), "must be 0 or more"),
        (cumsum(x=ones(*[1] * 33)), "rank 33 is above the limit of 32"),
        (cumsum(x=ones(2**40, 2**40)), "overflows the limit"),
        (cumsum(x=ones(2**45), y=ones(2**45)), "GiB of memory, above this machine's"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_case_is_named_and_the_rest_run(upsweep, case_file, broken, words):
    result = upsweep(
        "test", case_file([broken | {"name": "broken"}, cumsum()], op="CumSum"), *CPU, status=1
    )
    assert "FAIL broken " in result.stdout
    assert words in result.stdout
    assert last_line(result) == "1 passed, 1 failed"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{\r\n /* é */ "cases": [1 2]}', "line 2, column 22: syntax error"),
        ('| { |\n| "cases": ] |', "line 2, column 12: syntax error"),
        ('{"cases": [,]}', "line 1, column 12"),
        ('{"cases": []} /* open', "line 1, column 15: this comment is never closed"),
        ('{"cases": []}\0junk', "line 1, column 14: found a zero byte"),
        ('{"cases": [NaN, -Infinity 2]}', "line 1, column 27: syntax error"),
        ('{"cases": [1e999]}', "number overflow parsing '1e999'"),
        ('{"cases": [], "cases": []}', "'cases' is given twice"),
        ("[" * 100000, "line 1, column 65: nesting is deeper than the limit of 64"),
        ("", "is empty"),
        ("{}", "'cases' is missing"),
    ],
    ids=lambda value: value[:30].replace("\0", ""),
)
def test_a_broken_file_is_placed_and_the_rest_run(upsweep, case_file, text, words):
    Path("bad.json").write_text(text, encoding="utf-8", newline="")
    result = upsweep("test", "bad.json", case_file([cumsum()], op="CumSum"), *CPU, status=2)
    assert result.stderr.startswith("upsweep: bad.json: ")
    assert words in result.stderr
    assert last_line(result) == "1 passed, 0 failed"


def test_the_operator_is_worked_out_or_asked_for(upsweep, case_file):
    def taken(cases, name="cases.json"):
        return upsweep("test", case_file(cases, name), *CPU).stderr.split("taken as ")[1].strip()

    assert taken([cumsum()], "my-cumsum.json") == "CumSum"
    assert taken([cumsum(provenance={"test": "CumSumTest.Rows"})]) == "CumSum"
    squares = cumsum(y=tensor([5]), args={"keepdims": 1})
    assert taken([squares], "reduce_sum_square.json") == "ReduceSumSquare"
    steps = {"initial_state": ones(), "scan_input": ones(2)}
    assert taken([{"inputs": steps, "outputs": {"scan_output": tensor([2, 3])}}]) == "Scan"

    name = case_file([cumsum()])
    asked = upsweep("test", name, status=2).stderr
    assert "fit CumSum, CumProd, LogCumSumExp, " in asked and "; name one with --op" in asked
    upsweep("test", name, *CPU, "--op", "cumsum")


@pytest.mark.parametrize("folder", ["ai.onnx.CumSum", "cumprod/CumSum/build/webgpu"])
def test_a_folder_may_name_the_operator(upsweep, case_file, folder):
    Path(folder).mkdir(parents=True)
    case_file([cumsum()], f"{folder}/test.json")
    assert "taken as CumSum" in upsweep("test", ".", *CPU).stderr
    assert "taken as CumSum" in upsweep("test", "test.json", *CPU, cwd=folder).stderr
    own_name = case_file([cumsum(y=tensor([1, 2]))], f"{folder}/cumprod.json")
    assert "taken as CumProd" in upsweep("test", own_name, *CPU).stderr


def test_selection_and_finding_nothing(upsweep, case_file):
    Path("a/b").mkdir(parents=True)
    assert "found no case" in upsweep("test", "a", status=2).stderr
    case_file([cumsum("one"), cumsum("two"), cumsum("three")], "a/b/test.json", op="CumSum")
    Path("a/notes.txt").write_text("not a case file")
    Path("a/bench.json").write_text("not for this command")
    assert last_line(upsweep("test", "a", *CPU)) == "3 passed, 0 failed"
    assert (
        last_line(upsweep("test", "a", *CPU, "--filter", "one", "--filter", "two"))
        == "2 passed, 0 failed"
    )
    assert "found no case" in upsweep("test", "a", "--filter", "four", status=2).stderr
    assert "found no case of Scan" in upsweep("test", "a", "--op", "Scan", status=2).stderr


def test_control_characters_in_names_print_as_text(upsweep, case_file):
    name = case_file([cumsum('a\x1b[2J\n9 passed\x9b\u202eé "\\', y=tensor([0, 0]))], op="CumSum")
    result = upsweep("test", name, *CPU, status=1)
    assert r'FAIL a\x1b[2J\n9 passed\x9b\u202eé "\ (' in result.stdout
