repositories:
  orders: The orders service
  billing: The billing service
