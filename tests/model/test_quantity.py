import pytest

from spread_scheduler.model.quantity import LARGEST, amounts


@pytest.mark.parametrize(
    ("resource", "quantity", "expected"),
    [
        ("cpu", "250m", 250),
        ("cpu", "1.1", 1100),
        ("cpu", ".5", 500),
        ("cpu", "+2.", 2000),
        ("cpu", "1n", 1),
        ("cpu", "1500u", 2),
        ("cpu", 2, 2000),
        ("cpu", 0.07, 70),
        ("cpu", 1e-07, 1),
        ("memory", "0", 0),
        ("memory", "1k", 1000),
        ("memory", "1Ki", 1024),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "129e6", 129_000_000),
        ("memory", "1E3", 1000),
        ("memory", "400m", 1),
        ("memory", "9007199254740993", 2**53 + 1),
        ("memory", "1E", LARGEST),
        ("memory", "1e999", LARGEST),
        ("cpu", "1e1002", LARGEST),
        ("cpu", "1e-1002", 1),
        ("cpu", "0e1002", 0),
        ("memory", "1e2147483647", LARGEST),
        pytest.param("memory", "1e" + "9" * 9999, LARGEST, id="a long exponent"),
        pytest.param("memory", "7" * 9999, LARGEST, id="many digits"),
        pytest.param("memory", "2" + "0" * 9999 + "e-9999", 2, id="many digits, scaled back"),
        pytest.param("memory", "2." + "0" * 9999 + "1", 3, id="a long fraction"),
    ],
)
def test_quantities_are_exact_and_rounded_up(resource, quantity, expected):
    assert amounts({resource: quantity}) == {resource: expected}


@pytest.mark.parametrize(
    "quantity",
    ["", "Gi", "1K", "1gb", "1 Gi", "1e3Ki", "\u0663", float("nan"), "-1"],
)
def test_a_bad_quantity_is_named(quantity):
    with pytest.raises(ValueError, match="quantity") as error:
        amounts({"memory": quantity})
    assert repr(quantity) in str(error.value)
