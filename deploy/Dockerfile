# Not yet run: built from Docker's documentation. Build from the project's root.
FROM python:3.13-slim
COPY pyproject.toml README.md LICENSE /ctxmode/
COPY src /ctxmode/src
RUN pip install --no-cache-dir "/ctxmode[server,postgres,redis]" && useradd --create-home ctxmode
USER ctxmode
WORKDIR /home/ctxmode
ENV CTXMODE_HOME=/home/ctxmode/data
RUN mkdir -m 700 data
EXPOSE 7420 8420
HEALTHCHECK CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:7420/readyz')"]
CMD ["ctxmode", "serve", "--host", "0.0.0.0"]
