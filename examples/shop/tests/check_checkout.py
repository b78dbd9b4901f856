from decimal import Decimal

import pytest
from shop import COUPONS, PRICES, TAX_RATES, Order

products = pytest.mark.parametrize("product", PRICES)
countries = pytest.mark.parametrize("country", TAX_RATES)


@products
@countries
@pytest.mark.parametrize("count", [1, 2, 3, 5, 10, 25])
def test_total_adds_up(product, country, count):
    order = Order(country, {product: count})
    assert order.total() == order.subtotal() + order.tax() + order.shipping()


@products
@countries
@pytest.mark.parametrize("coupon", COUPONS)
def test_coupon_lowers_the_total(product, country, coupon):
    assert Order(country, {product: 2}, coupon).total() < Order(country, {product: 2}).total()


def test_refund_returns_what_was_paid():
    order = Order("DE", {"kettle": 1, "mug": 4}, coupon="SPRING25")
    paid = order.total()
    assert order.refund() == paid


@products
@countries
@pytest.mark.parametrize("count", [1, 4, 12])
def test_refund_without_coupon(product, country, count):
    order = Order(country, {product: count})
    assert order.refund() == order.total()


@products
@countries
@pytest.mark.parametrize("count", [16, 40, 100])
def test_large_orders_ship_free(product, country, count):
    order = Order(country, {product: count})
    assert order.total() - order.subtotal() - order.tax() == Decimal(0)
