from tests.service.conftest import database_url, postgresql_url

__all__ = ["database_url", "postgresql_url"]
