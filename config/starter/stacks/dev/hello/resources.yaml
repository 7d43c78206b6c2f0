# A value at the top is a variable of this stack.
audience: world

# Any resource type of any provider goes here. This one needs no cloud account.
terraform_data:
  greeting:
    input: Hello, ${var.audience}

outputs:
  greeting: ${terraform_data.greeting.output}
