FROM python:3.11-slim

COPY requirements.txt /source/
RUN pip install --no-cache-dir -r /source/requirements.txt
COPY pyproject.toml README.md /source/
COPY app /source/app
COPY simulator_client /source/simulator_client
COPY client /source/client
COPY integrations /source/integrations
COPY migrations /source/migrations
RUN pip install --no-cache-dir --no-deps /source \
    && useradd --uid 10001 --create-home guardband \
    && install -d -o guardband /data

USER 10001
WORKDIR /data
# For any processor of this architecture, so a container never compiles.
RUN guardband compile

ENV GUARDBAND_HOST=0.0.0.0 GUARDBAND_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=3s --start-period=15s \
    CMD ["python", "-m", "app.server.probe"]
CMD ["guardband", "serve"]
