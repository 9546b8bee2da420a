version: "3.1"
intents:
- greet
- faq
- order: {use_entities: false}
- deliver: {use_entities: false}
- choose: {use_entities: false}
entities:
- size:
    groups: ["1", "2"]
- topping:
    groups: ["1", "2"]
- place:
    roles: [from, to]
slots:
  size:
    type: text
    influence_conversation: false
    mappings:
    - {type: from_entity, entity: size, group: "1"}
    - {type: from_entity, entity: size, intent: choose}
  second_topping:
    type: text
    influence_conversation: false
    mappings:
    - {type: from_entity, entity: topping, group: "2"}
  destination:
    type: text
    influence_conversation: false
    mappings:
    - {type: from_entity, entity: place, role: to}
responses:
  utter_greet:
  - text: Hello!
  utter_order:
  - text: The first is {size}, and the second has {second_topping}.
    buttons:
    - {title: Make it small, payload: '/choose{{"size": "small"}}'}
  utter_changed:
  - text: Now it is {size}.
  utter_deliver:
  - text: On its way to the {destination}.
  utter_faq/opening_hours:
  - text: We are open until ten.
  utter_faq/payment:
  - text: Cash or card.
