recipe: default.v1
assistant_id: pizza
language: en
pipeline: []
policies:
- name: MemoizationPolicy
- name: RulePolicy
