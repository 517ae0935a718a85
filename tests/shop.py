"""A small project whose change has one well tested function and one loosely tested."""

BASE = {
    "shop/__init__.py": "",
    "shop/cart.py": "def total(prices):\n    return sum(prices)\n",
    "tests/test_cart.py": "from shop import cart\n\n\ndef test_total():\n    assert cart.total([1, 2]) == 3\n",
}
HEAD = {
    "shop/fees.py": """
        def shipping(amount):
            if amount >= 50:
                return 0
            return 5


        def tax(price):
            rate = 19 + price % 2
            return price * rate // 100
        """,
    "tests/test_shipping.py": """
        from shop import fees


        def test_free():
            assert fees.shipping(50) == 0


        def test_paid():
            assert fees.shipping(49) == 5
        """,
    "tests/test_tax.py": """
        from shop import fees


        def test_tax():
            assert fees.tax(1000) > 0
        """,
}
