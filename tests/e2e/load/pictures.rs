use crate::support::Sandbox;

/// The boxes of an SVG, as x, y, width and height.
fn boxes(svg: &str) -> Vec<[i32; 4]> {
    let pattern = regex::Regex::new(r#"<rect x="(\d+)" y="(\d+)" width="(\d+)" height="(\d+)""#).unwrap();
    pattern.captures_iter(svg).map(|found| found.extract().1.map(|number| number.parse().unwrap())).collect()
}

#[test]
fn the_reference_stack_fits_a_screen_with_no_box_on_another() {
    let mut sandbox = Sandbox::example("aws-30");
    sandbox.set("PATH", "/usr/bin:/bin").run("visualize").ok();
    let boxes = boxes(&sandbox.read("docs/stacks/shop/architecture.svg"));
    assert_eq!(boxes.len(), 30);
    for (at, [x, y, width, height]) in boxes.iter().enumerate() {
        assert!(x + width <= 1400 && y + height <= 1000);
        assert!(
            boxes[..at]
                .iter()
                .all(|[x2, y2, w2, h2]| x + width <= *x2 || x2 + w2 <= *x || y + height <= *y2 || y2 + h2 <= *y)
        );
    }
    assert!(sandbox.read("docs/stacks/shop/architecture.py").contains(r#"VPC("aws_vpc\nbilling, orders, search")"#));
}

#[test]
fn arrows_follow_references_and_names_stay_text() {
    let sandbox = Sandbox::new();
    let resources = r#"random_pet:
  a: { prefix: '${stack["<b>&"].o}' }
  c: { _unit: late, count: 2, prefix: '${terraform_data.b.id}' }
terraform_data:
  b: { input: '${random_pet.a.id}' }"#;
    sandbox.stack("<b>&", "outputs: { o: 1 }").stack("a", resources).run("visualize").ok();
    let expected = r##"flowchart LR
  n0{{"<b>#60;b#62;#38;</b><br/>o"}}
  n1["<b>random_pet</b><br/>a<br/>c#91;#42;#93;"]
  n2["<b>terraform_data</b><br/>b"]
  n0 --> n1
  n1 --> n2
  n2 --> n1
"##;
    assert_eq!(sandbox.read("docs/a/architecture.mmd"), expected);
    let svg = sandbox.read("docs/a/architecture.svg");
    assert!(svg.contains("&lt;b&gt;&amp;") && svg.matches("marker-end").count() == 3, "{svg}");
    assert!(sandbox.read("docs/<b>&/architecture.py").ends_with("    pass\n"));

    std::fs::remove_dir_all(sandbox.path("docs")).unwrap();
    std::os::unix::fs::symlink(sandbox.beside("tmp"), sandbox.path("docs")).unwrap();
    sandbox.run("visualize a").exits(1).says("leads outside the repository");
}
