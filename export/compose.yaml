# The server has no TLS and no authentication, so it answers on this machine only.
name: tf-retina
services:
  serving:
    build: .
    ports:
      - "127.0.0.1:8501:8501"
    volumes:
      - "${TF_RETINA_MODELS:-../models}:/models:ro"
    restart: unless-stopped
