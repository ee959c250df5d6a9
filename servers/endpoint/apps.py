from django.apps import AppConfig


class EndpointConfig(AppConfig):
    name = "servers.endpoint"

    def ready(self) -> None:
        from servers.catalog.servers import deleting
        from servers.endpoint.presence import forget

        deleting.connect(forget)
