FROM python:3.12-slim

# Extras to install, such as --build-arg EXTRAS=[all]
ARG EXTRAS=""
RUN --mount=target=/source pip install --no-cache-dir "/source${EXTRAS}"

RUN useradd --create-home --uid 1000 ragmeter
COPY --chown=ragmeter examples/judge /home/ragmeter/evaluation
USER ragmeter
WORKDIR /home/ragmeter/evaluation
# Made here, so that volumes mounted on them belong to this user.
RUN mkdir -p runs .ragmeter

ENTRYPOINT ["ragmeter"]
CMD ["run"]
