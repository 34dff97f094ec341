# /// script
# [tool.sprag]
# workspace = "/app"
# ///
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
import tomllib


class TestConfig:
    @classmethod
    def setup_class(cls):
        cls.config = tomllib.loads(Path("/app/config.toml").read_text())

    def test_port(self):
        assert self.config["server"]["port"] == 8080

    def test_hosts(self):
        assert len(self.config["server"]["hosts"]) == 2


class TestXml:
    def setup_method(self):
        if not Path("/app/report.xml").exists():
            pytest.skip("no XML report")
        self.root = ET.parse("/app/report.xml").getroot()

    @pytest.mark.parametrize(("name", "units"), {"north": "3", "south": "5"}.items())
    def test_region(self, name, units):
        assert self.root.find(f"region[@name='{name}']").text == units
