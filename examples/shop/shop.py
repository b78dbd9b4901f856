"""A small shop, with one bug. Its test run is ../build.log."""

import logging
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

log = logging.getLogger("shop")

PRICES = {
    "kettle": "34.90",
    "teapot": "19.99",
    "mug": "7.45",
    "tray": "12.00",
    "sieve": "3.25",
    "tin": "5.10",
}
TAX_RATES = {"DE": "0.19", "FR": "0.20", "CN": "0.13", "JP": "0.10", "GB": "0.20", "CH": "0.081"}
COUPONS = {"WELCOME10": "0.10", "SPRING25": "0.25"}
FREE_SHIPPING_FROM = Decimal("50.00")


def cents(amount):
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


@dataclass
class Order:
    country: str
    items: dict = field(default_factory=dict)
    coupon: str = ""

    def subtotal(self):
        return sum(Decimal(PRICES[name]) * count for name, count in self.items.items())

    def discount(self):
        return cents(self.subtotal() * Decimal(COUPONS.get(self.coupon, 0)))

    def tax(self):
        return cents((self.subtotal() - self.discount()) * Decimal(TAX_RATES[self.country]))

    def shipping(self):
        return Decimal("0.00") if self.subtotal() >= FREE_SHIPPING_FROM else Decimal("4.90")

    def total(self):
        total = self.subtotal() - self.discount() + self.tax() + self.shipping()
        log.info("priced order country=%s items=%d total=%s", self.country, len(self.items), total)
        return total

    def refund(self):
        log.info("refunding order country=%s coupon=%s", self.country, self.coupon or "-")
        return self.subtotal() + self.tax() + self.shipping()
