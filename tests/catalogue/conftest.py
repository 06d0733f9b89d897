from tests.installation.conftest import env, template

__all__ = ["env", "template"]
