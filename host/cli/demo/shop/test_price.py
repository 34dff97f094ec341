import unittest

import price


class Prices(unittest.TestCase):
    def test_guests_pay_in_full(self) -> None:
        self.assertEqual(price.total(1000, False), 1000)

    def test_members_get_a_tenth_off(self) -> None:
        self.assertEqual(price.total(1000, True), 900)
