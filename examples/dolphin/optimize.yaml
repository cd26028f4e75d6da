# evolver optimize prompt|inject|combined --config optimize.yaml --architect-model MODEL
initial: clerk.dph
tasks: ../prompt/tasks.csv
agent: >-
  dolphin run --config dolphin.yaml --folder {prompt_dir} --agent {prompt_name}
  --query {query} --notes {context} --injects {inject} --output-variables reply
agent_dir: .
answer_path: reply.answer
concurrency: 4
generations: 2
population_size: 4
