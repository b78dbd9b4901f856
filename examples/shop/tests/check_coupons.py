import pytest
from shop import COUPONS, PRICES, TAX_RATES, Order


@pytest.mark.parametrize("product", PRICES)
@pytest.mark.parametrize("country", TAX_RATES)
@pytest.mark.parametrize("coupon", COUPONS)
@pytest.mark.parametrize("count", [1, 20])
def test_coupon_is_taken_off_before_tax(product, country, coupon, count):
    order = Order(country, {product: count}, coupon)
    assert order.total() - order.tax() - order.shipping() == order.subtotal() - order.discount()
