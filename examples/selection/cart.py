from decimal import Decimal

TAX_RATE = Decimal("0.06")
FREE_SHIPPING_FROM = 99


def to_cents(amount):
    return amount.quantize(Decimal("0.01"))


def shipping(amount):
    return 0 if amount >= FREE_SHIPPING_FROM else 8


class Cart:
    def __init__(self, prices):
        self.prices = prices

    def subtotal(self):
        return sum(map(Decimal, self.prices))

    def total(self):
        return to_cents(self.subtotal() * (1 + TAX_RATE))
