FROM node:26-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --omit=optional --ignore-scripts

FROM node:26-slim
ENV NODE_ENV=production \
    HOST=0.0.0.0 \
    PORT=8080 \
    KEELSON_DATA_DIR=/data \
    KEELSON_EMBEDDED_POSTGRES=off
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE /app/config.example.toml ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/bin bin
COPY --from=build /app/dist dist
COPY --from=build /app/prisma/migrations prisma/migrations
COPY --from=build /app/examples/agents examples/agents
COPY --from=build /app/starter starter
RUN ln -s /app/bin/keelson.js /usr/local/bin/keelson && install -d -o node -g node /data
USER node
EXPOSE 8080
ENTRYPOINT ["keelson"]
CMD ["serve"]
