# Dolphin's own settings. It takes its endpoint from here, and these values from the environment.
default: agent
clouds:
  default: own
  own:
    api: ${OPENAI_BASE_URL}
    api_key: ${OPENAI_API_KEY}
llms:
  agent:
    cloud: own
    model_name: your-model
    type_api: openai
