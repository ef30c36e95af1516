# From the repository's root: docker build -f deploy/docker/Dockerfile -t boltwatch .

FROM python:3.12-slim AS build
RUN python -m venv /opt/boltwatch
WORKDIR /source
COPY pyproject.toml README.md ./
COPY acquisition acquisition
COPY models models
COPY records records
COPY library library
COPY service service
RUN /opt/boltwatch/bin/pip install --no-cache-dir ".[mqtt,opcua,postgresql]"

FROM python:3.12-slim
RUN useradd --uid 10001 --home-dir /var/lib/boltwatch boltwatch \
    && install -d -o boltwatch -g boltwatch -m 0700 /var/lib/boltwatch
COPY --from=build /opt/boltwatch /opt/boltwatch
ENV PATH=/opt/boltwatch/bin:$PATH
USER 10001
# Every command looks for boltwatch.toml here.
WORKDIR /etc/boltwatch
VOLUME /var/lib/boltwatch
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["boltwatch"]
CMD ["serve"]
