version: "3.1"
stories:
- story: an order, changed and delivered
  steps:
  - intent: greet
  - action: utter_greet
  - intent: order
  - action: utter_order
  - intent: choose
  - action: utter_changed
  - intent: deliver
  - action: utter_deliver
rules:
- rule: answer a question at any time
  steps:
  - intent: faq
  - action: utter_faq
