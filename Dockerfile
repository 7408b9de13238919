# docker build --target cpu -t newkind:cpu .        docker build --target gpu -t newkind:gpu .
FROM python:3.12-slim-bookworm AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends curl openjdk-17-jre-headless redis-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home newkind \
    && install -d -o newkind -m 700 /data \
    && install -d -o newkind /var/cache/newkind
COPY . /src
ENV PIP_NO_CACHE_DIR=1 NEWKIND_CACHE_DIR=/var/cache/newkind NEWKIND_DATA_DIR=/data NEWKIND_HOST=0.0.0.0
WORKDIR /home/newkind
EXPOSE 8080
HEALTHCHECK --start-period=3m CMD ["curl", "-fsS", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["newkind"]
CMD ["serve"]

# CUDA and cuDNN come as dependencies of torch, so the host needs only the driver and NVIDIA's container toolkit.
FROM base AS gpu
RUN pip install "/src[gpu,train]"
USER 10001
RUN python -c "from newkind.model.extractor import stock; stock.prepare()"
ENV NEWKIND_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility

# PyPI's torch brings several GB of CUDA libraries, which PyTorch's own CPU index leaves out.
FROM base AS cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install ${TORCH_INDEX:+--extra-index-url "$TORCH_INDEX"} "/src[server,train]"
USER 10001
RUN python -c "from newkind.model.extractor import stock; stock.prepare()"
