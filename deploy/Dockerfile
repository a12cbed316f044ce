# From the root of the checkout: docker build -f deploy/Dockerfile -t offstage .
FROM node:24-bookworm-slim AS build
WORKDIR /opt/offstage
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git python3 python3-venv redis-server \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/offstage
COPY --from=build /opt/offstage/package.json /opt/offstage/default.toml ./
COPY --from=build /opt/offstage/node_modules node_modules
COPY --from=build /opt/offstage/dist dist
ENV OFFSTAGE_HOME=/var/lib/offstage OFFSTAGE_HOST=0.0.0.0
RUN ln -s /opt/offstage/dist/service/cli/offstage.js /usr/local/bin/offstage \
  && install -d -o node -g node "$OFFSTAGE_HOME" "$OFFSTAGE_HOME/files" /home/node/.n8n
USER node
RUN PIP_NO_CACHE_DIR=1 offstage setup
EXPOSE 8420
ENTRYPOINT ["offstage"]
CMD ["serve"]
