# Targets: `cpu`, the default, serves and holds no torch. `gpu` serves, trains and evaluates on a GPU. See docs/deployment.md.
FROM python:3.14-slim-trixie AS base
ENV PATH=/opt/venv/bin:$PATH PYTHONUNBUFFERED=1 HF_HOME=/opt/hub

FROM base AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/venv && pip install --no-cache-dir .
WORKDIR /
# Fetches the towers, so that a container needs no network. The graphs are tuned later, on the CPU that runs them.
RUN lookalike download

FROM build AS build-gpu
ARG GPU_EXTRAS=gpu,training
# The two builds of ONNX Runtime write the same files, so the CPU's must be gone first.
RUN pip install --no-cache-dir "/src[$GPU_EXTRAS]" && pip uninstall --yes onnxruntime \
    && pip install --no-cache-dir "onnxruntime-gpu>=1.32"

FROM base AS runtime
RUN useradd --uid 10001 --no-log-init --create-home lookalike && install -d -o lookalike -g lookalike /data /cache
COPY --from=build /opt/hub /opt/hub
ENV HF_HUB_OFFLINE=1 LOOKALIKE_DATA_DIR=/data LOOKALIKE_CACHE_DIR=/cache
# With this address the service refuses to start until it is given LOOKALIKE_API_KEY, or told to do without.
ENV LOOKALIKE_HOST=0.0.0.0
WORKDIR /data
USER 10001:10001
EXPOSE 8000 50051
VOLUME /data /cache
HEALTHCHECK --start-period=180s --timeout=5s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]

FROM runtime AS gpu
COPY --from=build-gpu /opt/venv /opt/venv
COPY --chmod=755 deploy/gpu-entrypoint.sh /usr/local/bin/
ENV LOOKALIKE_DEVICE=cuda
ENTRYPOINT ["gpu-entrypoint.sh"]
CMD ["serve"]

FROM runtime AS cpu
COPY --from=build /opt/venv /opt/venv
ENTRYPOINT ["lookalike"]
CMD ["serve"]
