# One image for the worker and the agent. CI has no container engine: it runs scripts/assemble.sh and the demo outside
# one, and the image itself has not been built.
FROM node:24-bookworm-slim AS build
WORKDIR /src
COPY . .
RUN npm ci --no-audit --no-fund && scripts/assemble.sh /opt/fairlead

FROM node:24-bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/fairlead /opt/fairlead
# The pods have a read-only root, and a volume at /tmp.
ENV PATH=/opt/fairlead/node_modules/.bin:/opt/fairlead/tools/bin:$PATH \
  FAIRLEAD_TOOLS_DIR=/opt/fairlead/tools \
  HOME=/tmp
# ssh needs a user that /etc/passwd lists, and the base image has this one.
USER 1000:1000
# tini reaps what a killed git or helm leaves behind.
ENTRYPOINT ["tini", "--", "fairlead"]
CMD ["worker"]
