import pytest

from ctxmode.readers.declarations import declarations_of


@pytest.mark.parametrize(
    ("language", "code", "type"),
    [
        ("python", "def pay(cart: shop.Cart): ...", "Cart"),
        ("python", "cart: Optional[Cart] = None", "Cart"),
        ("python", "with Cart(Owner()) as cart:", "Cart"),
        ("python", "cart = []", "["),
        ("typescript", "const cart = await Cart<Item>()", "Cart"),
        ("typescript", "const cart = load()", ""),
        ("rust", "let mut cart = Cart::new();", "Cart"),
        ("java", "final Cart<Item,\n  Price> cart = load();", "Cart"),
        ("cpp", "void pay(shop::Cart &cart)", "Cart"),
        ("go", "func (cart *Cart) Pay() {", "Cart"),
        ("go", "cart := &Cart{}", "Cart"),
        ("go", "cart := Load()", ""),
        ("go", "cart, err := load()", ""),
    ],
)
def test_a_declaration_gives_its_type(language, code, type):
    assert [declaration.type for declaration in declarations_of("cart", code, language)] == [type]


def test_only_that_names_declarations_count_each_with_its_line():
    code = "my_cart = Box()\ncart = Cart()\ncarts = List()\ncart.pay()\n\ncart = Gift()\n"
    assert declarations_of("cart", code, "python") == [(2, "Cart"), (6, "Gift")]
