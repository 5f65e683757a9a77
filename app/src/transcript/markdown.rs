//! An agent's Markdown, as views. Nothing passes through as HTML, so nothing needs sanitising.

use leptos::prelude::*;
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag};

use super::code::CodeBlock;

/// Deeper nesting is flattened, so that no input can overflow the stack.
const DEPTH: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Node {
    Text(String),
    Element(Kind, Vec<Node>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Paragraph,
    Heading,
    Quote,
    /// With its first number, if it is ordered.
    List(Option<u64>),
    Item,
    Emphasis,
    Strong,
    Struck,
    Code,
    CodeBlock {
        language: String,
    },
    Link(String),
    Table,
    Row,
    Cell {
        heading: bool,
    },
    Break,
    Rule,
    /// Only its content shows.
    Plain,
}

/// Blocks that are finished keep their elements while later ones stream in.
pub fn markdown(source: Signal<String>) -> AnyView {
    let blocks = move || parse(&source.read()).into_iter().enumerate().collect::<Vec<_>>();
    view! {
        <div class="prose my-0.5">
            <For each=blocks key=Clone::clone children=|(_, block)| render(block) />
        </div>
    }
    .into_any()
}

fn parse(source: &str) -> Vec<Node> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    nodes(&mut Parser::new_ext(source, options), 0, Within::default())
}

#[derive(Clone, Copy, Default)]
struct Within {
    table_head: bool,
    /// A browser would pull nested links apart, and hydration would then fail.
    link: bool,
}

/// The nodes up to the end of the element that is open.
fn nodes(events: &mut Parser, depth: usize, within: Within) -> Vec<Node> {
    let mut nodes = Vec::new();
    let mut flattened = 0;
    while let Some(event) = events.next() {
        let leaf = |kind| Node::Element(kind, Vec::new());
        let node = match event {
            Event::Start(ref tag)
                if depth >= DEPTH || flattened > 0 || (depth + 3 > DEPTH && matches!(tag, Tag::Table(_))) =>
            {
                flattened += 1;
                continue;
            }
            Event::End(_) if flattened > 0 => {
                flattened -= 1;
                continue;
            }
            Event::End(_) => break,
            Event::Start(tag) => {
                let table_head = tag == Tag::TableHead;
                let kind = kind_of(tag, within);
                let link = within.link || matches!(kind, Kind::Link(_));
                Node::Element(kind, self::nodes(events, depth + 1, Within { table_head, link }))
            }
            Event::Code(code) => Node::Element(Kind::Code, vec![Node::Text(code.into_string())]),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => Node::Text(text.into_string()),
            Event::TaskListMarker(done) => Node::Text(if done { "☑ " } else { "☐ " }.to_owned()),
            Event::SoftBreak | Event::HardBreak => leaf(Kind::Break),
            Event::Rule => leaf(Kind::Rule),
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => continue,
        };
        match (nodes.last_mut(), node) {
            (Some(Node::Text(text)), Node::Text(more)) => text.push_str(&more),
            (_, node) => nodes.push(node),
        }
    }
    nodes
}

fn kind_of(tag: Tag, within: Within) -> Kind {
    match tag {
        Tag::Paragraph | Tag::HtmlBlock => Kind::Paragraph,
        Tag::Heading { .. } => Kind::Heading,
        Tag::BlockQuote(_) => Kind::Quote,
        Tag::CodeBlock(CodeBlockKind::Indented) => Kind::CodeBlock { language: String::new() },
        Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
            Kind::CodeBlock { language: info.split([' ', ',']).next().unwrap_or_default().to_owned() }
        }
        Tag::List(first) => Kind::List(first),
        Tag::Item => Kind::Item,
        Tag::Table(_) => Kind::Table,
        Tag::TableHead | Tag::TableRow => Kind::Row,
        Tag::TableCell => Kind::Cell { heading: within.table_head },
        Tag::Emphasis => Kind::Emphasis,
        Tag::Strong => Kind::Strong,
        Tag::Strikethrough => Kind::Struck,
        _ if within.link => Kind::Plain,
        Tag::Link { link_type: LinkType::Email, dest_url, .. } => Kind::Link(format!("mailto:{dest_url}")),
        // An image becomes a link to it: fetching it would tell its host what the agent put in the address.
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }
            if ["http://", "https://", "mailto:"].iter().any(|scheme| dest_url.starts_with(scheme)) =>
        {
            Kind::Link(dest_url.into_string())
        }
        _ => Kind::Plain,
    }
}

fn render(node: Node) -> AnyView {
    let (kind, mut children) = match node {
        Node::Text(text) => return text.into_any(),
        Node::Element(kind, children) => (kind, children),
    };
    match (&kind, children.as_mut_slice()) {
        (Kind::CodeBlock { language }, [Node::Text(code)]) => {
            return view! { <CodeBlock language=language.clone() code=code.trim_matches('\n').to_owned() /> }
                .into_any();
        }
        (Kind::Link(href), []) => children.push(Node::Text(href.clone())),
        _ => {}
    }
    let inner = match children.len() {
        1 => render(children.remove(0)),
        _ => children.into_iter().map(render).collect_view().into_any(),
    };
    match kind {
        Kind::Paragraph => view! { <p>{inner}</p> }.into_any(),
        Kind::Heading => view! { <h2>{inner}</h2> }.into_any(),
        Kind::Quote => view! { <blockquote>{inner}</blockquote> }.into_any(),
        Kind::List(None) => view! { <ul>{inner}</ul> }.into_any(),
        Kind::List(Some(first)) => view! { <ol start=first>{inner}</ol> }.into_any(),
        Kind::Item => view! { <li>{inner}</li> }.into_any(),
        Kind::Emphasis => view! { <em>{inner}</em> }.into_any(),
        Kind::Strong => view! { <strong>{inner}</strong> }.into_any(),
        Kind::Struck => view! { <s>{inner}</s> }.into_any(),
        Kind::Code => view! { <code>{inner}</code> }.into_any(),
        Kind::Link(href) => view! {
            <a href=href target="_blank" rel="noopener noreferrer" class="link">
                {inner}
            </a>
        }
        .into_any(),
        Kind::Table => view! {
            <div class="overflow-x-auto" tabindex="0">
                <table>
                    <tbody>{inner}</tbody>
                </table>
            </div>
        }
        .into_any(),
        Kind::Row => view! { <tr>{inner}</tr> }.into_any(),
        Kind::Cell { heading: true } => view! { <th scope="col">{inner}</th> }.into_any(),
        Kind::Cell { heading: false } => view! { <td>{inner}</td> }.into_any(),
        Kind::Break => view! { <br /> }.into_any(),
        Kind::Rule => view! { <hr /> }.into_any(),
        Kind::Plain | Kind::CodeBlock { .. } => inner,
    }
}

#[cfg(all(test, feature = "ssr"))]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn html(source: &str) -> String {
        Owner::new().with(|| {
            crate::ui::Clock::provide(Default::default());
            parse(source).into_iter().map(render).collect_view().to_html().replace("<!>", "")
        })
    }

    #[test]
    fn html_scripts_and_images_stay_text() {
        assert_eq!(html("a <b onclick=x>b</b>"), "<p>a &lt;b onclick=x&gt;b&lt;/b&gt;</p>");
        assert_eq!(html("<script>x()</script>"), "<p>&lt;script&gt;x()&lt;/script&gt;</p>");
        assert_eq!(html("[a](javascript:x()) [b](/settings) ![c](data:image/png,x)"), "<p>a b c</p>");
        assert!(html("![c](https://example.test/c.png)").starts_with(r#"<p><a href="https://example.test/c.png""#));
    }

    #[test]
    fn deep_nesting_keeps_its_text() {
        let deep = html(&format!("{} core", ">".repeat(5000)));
        assert_eq!((deep.matches("<blockquote>").count(), deep.matches("core").count()), (DEPTH, 1));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_mix_of_markup_yields_an_active_element(
            pieces in prop::collection::vec(prop::sample::select(vec![
                "[", "![", "](", ")", "<", ">", "img src=x", "script", "javascript:x", "https://a",
                "\"", "`", "```\n", "\n", "|", "-",
            ]), 0..24),
        ) {
            let html = html(&pieces.concat());
            prop_assert!(!html.contains("<img") && !html.contains("<script"));
            prop_assert_eq!(html.matches("href=\"").count(), html.matches("href=\"https://").count());
        }
    }
}
