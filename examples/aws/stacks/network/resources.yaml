team: shop

aws_vpc:
  main:
    cidr_block: 10.0.0.0/16
    enable_dns_hostnames: true
    tags: { Name: "${var.team}-main" }

aws_subnet:
  private:
    for_each: { eu-west-1a: 1, eu-west-1b: 2 }
    vpc_id: ${aws_vpc.main.id}
    availability_zone: ${each.key}
    cidr_block: ${cidrsubnet(aws_vpc.main.cidr_block, 8, each.value)}

aws_security_group:
  web:
    name: ${var.team}-web
    description: HTTPS from inside the network
    vpc_id: ${aws_vpc.main.id}
    ingress:
      - { description: HTTPS, protocol: tcp, from_port: 443, to_port: 443, cidr_blocks: ["${aws_vpc.main.cidr_block}"] }

aws_iam_policy:
  own_password:
    name: change-own-password
    policy: |
      {
        "Version": "2012-10-17",
        "Statement": [{ "Effect": "Allow", "Action": "iam:ChangePassword", "Resource": "arn:aws:iam::*:user/${aws:username}" }]
      }

outputs:
  vpc_id: ${aws_vpc.main.id}
  subnet_ids: ${values(aws_subnet.private)[*].id}
