from guardband_client import Client


def patient_client(server, **options):
    return Client(server.url, timeout=50, retry_for=30, patient=True, **options)


def ready(client):
    return client.http.get("/readyz").status_code == 200
