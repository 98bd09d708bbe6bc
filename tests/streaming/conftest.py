from support.cluster import client, cluster  # noqa: F401
