# Runs examples/judge: a mock target, judged by a model on Ollama.
#   docker compose run --rm ragmeter
x-model: &model ${JUDGE_MODEL:-qwen3:4b-instruct}

services:
  ollama:
    image: ollama/ollama:0.24.0
    volumes:
      - models:/root/.ollama
    healthcheck:
      test: ["CMD", "ollama", "list"]
      interval: 2s
      retries: 30

  # ragmeter never pulls a model, so that is a step of its own.
  pull:
    image: ollama/ollama:0.24.0
    command: ["pull", *model]
    environment:
      OLLAMA_HOST: ollama:11434
    depends_on:
      ollama:
        condition: service_healthy

  ragmeter:
    build: .
    environment:
      JUDGE_URL: http://ollama:11434
      JUDGE_MODEL: *model
    volumes:
      - runs:/home/ragmeter/evaluation/runs
      - cache:/home/ragmeter/evaluation/.ragmeter
    depends_on:
      pull:
        condition: service_completed_successfully

volumes:
  models:
  runs:
  cache:
