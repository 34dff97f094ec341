import sqlite3
import unittest


class Database(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.database = sqlite3.connect("sales.db")
        cls.addClassCleanup(cls.database.close)

    def test_count(self):
        self.assertEqual(self.database.execute("select count(*) from sales").fetchone(), (3,))

    def test_prices(self):
        for (price,) in self.database.execute("select price from sales"):
            self.assertGreater(price, 0)

    def test_can_be_written(self):
        with self.database:
            self.database.execute("create table notes (text)")

    @unittest.skip("later")
    def test_index(self):
        self.fail()


if __name__ == "__main__":
    unittest.main()
