team: shop

random_pet:
  name:
    length: 2

random_password:
  admin:
    length: 24

local_file:
  page:
    filename: ${path.module}/public/index.html
    content: <h1>Hello from ${var.team}</h1>
  about:
    filename: ${path.module}/public/about.html
    content: <p>This site is called ${random_pet.name.id}.</p>

outputs:
  name: ${random_pet.name.id}
