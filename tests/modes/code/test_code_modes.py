import pytest
from hypothesis import given, settings, strategies

from ctxmode.connectors.access import Access
from ctxmode.errors import Denied, NotFound, TooLarge
from ctxmode.text.tokens import count_tokens

TOTAL = "    @cached\n    def total(self):\n        return  round_up(sum(self.items))  # 合计"
SHOP = {
    "shop/money.py": "def round_up(amount):\n    return amount\n",
    "shop/cart.py": f"from shop.money import round_up\n\n\nclass Cart:\n{TOTAL}\n\n\nclass Gift(Cart):\n"
    "    def wrap(self):\n        return self.total()\n",
    "shop/bill.py": "class Bill:\n    def total(self):\n        return 0\n",
    "shop/pay.py": "from shop.bill import Bill\nfrom shop.cart import Cart\n\n\n"
    "def checkout(cart: Cart):\n    return cart.total()\n\n\n"
    "def invoice():\n    bill = Bill()\n    return bill.total()  # not Cart.total()\n\n\n"
    "def anything(thing):\n    return thing.total()\n",
    "docs/guide.md": "# Guide\n",
}
LANGUAGES = {
    "ts": "export class A {\n  run() { return 1 }\n}\nclass B {\n  run() { return 2 }\n}\n"
    "function go(a: A, b: B) {\n  a.run()\n  b.run()\n}\n",
    "go": "package p\nfunc (a *A) run() {}\nfunc (b *B) run() {}\ntype A struct{}\ntype B struct{}\n\n"
    "func do(a *A, b *B) {\n\ta.run()\n\tb.run()\n}\n",
    "java": "class A {\n  void run() {}\n}\nclass B {\n  void run() {}\n\n"
    "  void go(A a) {\n    a.run();\n    run();\n  }\n}\n",
    "rs": "struct A;\nstruct B;\nimpl A { fn run(&self) {} }\nimpl B { fn run(&self) {} }\n\n\n"
    "fn go(a: &A, b: &B) {\n    a.run();\n    b.run();\n}\n",
    "rb": "class A\n  def run(x); end\nend\nclass B\n  def run(x); end\n  def go\n    a = A.new\n"
    "    a.run(1)\n    run(2)\n  end\nend\n",
    "cpp": "struct A { void run() {} };\nstruct B { void run() {} };\n\n\n\n\n"
    "void go(A* a, B& b) {\n  a->run();\n  b.run();\n}\n",
}


def write(project, files):
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, encoding="utf-8")


@pytest.fixture
def shop(workspace, project):
    write(project, SHOP)
    return workspace


def callers(cut):
    return [(each["name"], each["guess"]) for each in cut.data["definitions"][0]["callers"]]


def test_a_symbol_comes_exactly_with_its_callers_and_callees(shop):
    cut = shop.slice(".", mode="symbol", name="Cart.total")
    assert f"shop/cart.py:5-7 method Cart.total\n{TOTAL}\n" in cut.text
    assert callers(cut) == [("Gift.wrap", False), ("checkout", False), ("anything", True)]
    assert "?shop/pay.py:15 anything" in cut.text
    assert "round_up shop/money.py:1" in cut.text


@pytest.mark.parametrize("suffix", LANGUAGES)
def test_a_receiver_tells_methods_of_one_name_apart(workspace, project, suffix):
    write(project, {f"a.{suffix}": LANGUAGES[suffix]})
    for name, line in (("A.run", 8), ("B.run", 9)):
        (found,) = workspace.slice(".", name=name).data["definitions"]
        assert [(each["line"], each["guess"]) for each in found["callers"]] == [(line, False)]


def test_an_import_tells_functions_of_one_name_apart(workspace, project):
    serve = "export function serve() {}\n"
    use = "import { serve as start } from '.'\nfunction main() { start() }\n"
    write(project, {"bun/index.ts": serve, "deno/index.ts": serve, "bun/main.ts": use})
    assert callers(workspace.slice(".", name="bun/index.ts:serve")) == [("main", False)]
    assert callers(workspace.slice(".", name="deno/index.ts:serve")) == []


def test_two_names_give_the_calls_between_them(shop):
    for params in ({"name": "round_up, checkout"}, {"name": ["checkout"], "to": "round_up"}):
        assert shop.slice(".", **params).data["path"] == ["checkout", "Cart.total", "round_up"]
    assert "none found" in shop.slice(".", name="invoice", to="round_up").text


def test_an_unknown_name_gets_the_nearest(shop):
    with pytest.raises(NotFound, match=r"round_up \(shop/money.py:1\)"):
        shop.slice(".", name="roundUp")
    assert "No definition of chekout" in shop.slice(".", name="chekout, invoice").text


def test_the_nearest_name_is_of_the_owner_that_was_given(shop):
    with pytest.raises(NotFound, match=r"by name: Cart.total"):
        shop.slice(".", name="Cart.totla")


@pytest.mark.parametrize("owner", ["Cart<T>", "Cart<Vec<T>, u8>", "&'a Cart<T>"])
def test_a_generic_types_method_goes_by_its_plain_name(workspace, project, owner):
    methods = "    fn total(&self) {}\n    fn pay(&self) { self.total() }\n"
    code = f"impl<'a, T> Sum for {owner} {{\n{methods}}}\n"
    write(project, {"cart.rs": code})
    assert callers(workspace.slice(".", name="Cart::total")) == [(f"{owner}.pay", False)]


@pytest.mark.parametrize(
    ("suffix", "code"),
    [
        ("go", "func pay(a *A) {\n\tb := a.Parent()\n\tb.run()\n}\n"),
        ("go", "func f(b *File) {}\nfunc pay(all []*A) {\n\tfor _, b := range all {\n\t\tb.run()\n\t}\n}\n"),
        ("ts", "function f(c: File) {}\nfunction pay() {\n  const c = load()\n  c.run()\n}\n"),
        ("ts", "function pay(parent, base) {\n  parent.run()\n}\n"),
        ("ts", "function f(a: File) {}\nfunction pay(shop) {\n  shop.a.run()\n}\n"),
        ("ts", "const a = []\nfunction pay(shop) {\n  shop.a.run()\n}\n"),
        ("rs", "fn pay(a: Arc<A>) {\n    a.run();\n}\n"),
        ("rs", "fn pay<T: Run>(a: T) {\n    a.run();\n}\n"),
    ],
)
def test_a_call_on_a_value_of_unknown_type_is_a_guess_and_never_dropped(workspace, project, suffix, code):
    write(project, {f"a.{suffix}": LANGUAGES[suffix] + code})
    assert ("pay", True) in callers(workspace.slice(".", name="A.run"))


def test_a_nested_class_calls_its_outer_classs_method(workspace, project):
    write(
        project,
        {"A.java": "class A {\n  static void run() {}\n  class B {\n    void pay() { run(); }\n  }\n}\n"},
    )
    assert callers(workspace.slice(".", name="A.run")) == [("A.B.pay", False)]


def test_a_private_method_has_its_callers(workspace, project):
    write(project, {"a.ts": "class A {\n  #sum() {}\n  pay() { this.#sum() }\n}\n"})
    assert callers(workspace.slice(".", name="A.#sum")) == [("A.pay", False)]
    assert "A.#sum a.ts:2" in workspace.slice(".", name="pay").text


def test_a_tests_title_defines_nothing(workspace, project):
    test = "import { sum } from './sum'\ndescribe('sum', () => {\n  it('adds', () => { sum(); sum() })\n})\n"
    write(project, {"sum.ts": "export function sum() {}\n", "sum.test.ts": test})
    cut = workspace.slice(".", name="sum")
    assert len(cut.data["definitions"]) == 1
    assert callers(cut) == [("sum.adds", False)]


def test_a_callback_does_not_look_unused(workspace, project):
    write(
        project,
        {"a.py": "def by_price(item):\n    pass\n\n\ndef rank(items):\n    items.sort(key=by_price)\n"},
    )
    assert "callers: 0\nnamed without a call: 1\n  a.py:6 rank" in workspace.slice(".", name="by_price").text


def test_callers_in_a_part_of_the_project_say_so(shop):
    assert "callers in this file only: 0" in shop.slice("shop/money.py", name="round_up").text
    assert "callers in shop/ only: 1" in shop.slice("shop", name="round_up").text


def test_every_signature_comes_before_a_long_body(workspace, project):
    long = "def load(path):\n" + "    print(path)\n" * 200
    write(project, {"a.py": long, "b.py": "def load(url):\n    pass\n"})
    assert "def load(url):" in workspace.slice(".", name="load", budget=200).text


def test_a_body_is_masked_and_a_folders_handle_grants_no_file(shop, project):
    write(project, {"db.py": 'def connect():\n    return open("postgres://app:hunter22@db/shop")\n'})
    cut = shop.slice(".", name="connect")
    assert "hunter22" not in cut.text + str(cut.data)
    with pytest.raises(Denied):
        shop.acting_for(Access()).slice(cut.handle, name="connect")


def test_a_map_leads_with_what_is_used_and_leans_to_the_question(workspace, project):
    files = {
        f"app/part{n}/leaf{n}.py": f"from core import Engine\ndef helper_{n}(): Engine(helper_{n + 1})\n"
        for n in range(40)
    }
    write(
        project,
        files
        | {"app/core.py": "class Engine:\n    pass\n", "app/keys.py": "def resolve_api_key():\n    pass\n"},
    )
    cut = workspace.slice("app", budget=120)
    assert cut.mode == "map" and cut.data["files"]["app/core.py"] == ["Engine"]
    assert cut.data["matched"] is None
    assert "helper_39" in workspace.slice("app", "what does helper_39 do?", budget=90).text
    assert "helper_17" not in workspace.slice("app", "what does helper_39 do?", budget=90).text
    assert all(f"app/part{n}/" in workspace.slice("app", budget=1200).text for n in range(40))


@settings(max_examples=25)
@given(budget=strategies.integers(20, 300), name=strategies.sampled_from(["", "total", "Cart, checkout"]))
def test_any_budget_is_kept(shop, budget, name):
    try:
        cut = shop.slice(".", budget=budget, **({"name": name} if name else {}))
    except TooLarge as error:
        assert budget < 60 and "at least" in str(error)
    else:
        assert count_tokens(cut.text) <= budget


def test_an_outline_names_every_definition_before_any_decorator(workspace, project):
    command = '@option(\n    "--out",\n)\ndef run_{0}(out):\n    return {0}\n\n\n'
    write(project, {"cli.py": "".join(map(command.format, range(100)))})
    text = workspace.slice("cli.py").text
    assert all(f"run_{n}:{7 * n + 4}" in text for n in range(100)) and "option" not in text


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("who calls Cart.total?", ["Cart.total"]),
        ("Where does checkout send anything, and how is it used?", ["checkout"]),
        ("does `checkout` wrap anything?", ["checkout"]),
        ("what's the invoice function for, e.g. to wrap a gift", ["invoice"]),
        ("is there a way from checkout to round_up?", ["checkout", "round_up"]),
        ("can round_up change anything in the invoice?", ["round_up"]),
        ("how does checkout reach round_up", ["checkout", "round_up"]),
        ("Is a Gift ever worth anything?", ["Gift"]),
        ("checkout round_up", ["checkout", "round_up"]),
        ("谁调用了checkout？", ["checkout"]),
    ],
)
def test_the_plain_words_of_a_question_are_no_names(shop, question, names):
    cut = shop.slice(".", question, mode="symbol")
    assert [each["name"] for each in cut.data["definitions"]] == names
    assert not cut.data["unknown"]


def test_a_question_without_a_name_is_told_what_to_do(shop):
    with pytest.raises(NotFound, match=r"names nothing that .* defines\. Give `name`"):
        shop.slice(".", "how is the price worked out?", mode="symbol")
    for question in ("chekout", "who calls round_upp?"):
        with pytest.raises(NotFound, match=r"Nearest by name: (checkout|round_up)"):
            shop.slice(".", question, mode="symbol")
