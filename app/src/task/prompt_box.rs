//! The box that prompts and follow-ups are written in. Images can be attached, pasted or dropped.

use icondata_lu as lu;
use leptos::{html, prelude::*, task::spawn_local};
use muster_model::{Attachment, Error, Id, limits};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, FileList};

use crate::{
    api::{Fault, Reply},
    shell::{Shell, shell},
    transcript::thumbnail,
    ui::{Group, Submission, TextArea, icon, spinner},
};

const IMAGES_FIELD: &str = "attachment_ids";

#[derive(Clone, Copy)]
pub struct Images {
    pub ids: RwSignal<Vec<Id>>,
    uploading: RwSignal<usize>,
    submission: Submission,
    shell: Shell,
}

impl Images {
    pub fn new(submission: Submission, ids: Vec<Id>) -> Self {
        Self { ids: RwSignal::new(ids), uploading: RwSignal::new(0), submission, shell: shell() }
    }

    /// The ids to send, unless that would leave an image behind.
    pub fn settled(self) -> Result<Vec<Id>, Error> {
        match self.uploading.get_untracked() {
            0 => Ok(self.ids.get_untracked()),
            _ => Err(Error::invalid(IMAGES_FIELD, "An image is still uploading. Try again when it shows.")),
        }
    }

    /// Returns whether there were any files.
    fn add(self, list: Option<FileList>) -> bool {
        let files: Vec<File> =
            list.iter().flat_map(|list| (0..list.length()).filter_map(|index| list.get(index))).collect();
        let any = !files.is_empty();
        if any {
            self.submission.edited(IMAGES_FIELD);
            *self.uploading.write() += files.len();
        }
        spawn_local(async move {
            for file in files {
                let Some(attached) = self.ids.try_with_untracked(Vec::len) else { return };
                let reply = upload(self.shell, &file, attached).await;
                let Some(()) = self.uploading.try_update(|uploading| *uploading -= 1) else { return };
                match reply {
                    Ok(id) => self.ids.write().push(id),
                    Err(fault) => self.submission.refuse(Fault {
                        message: format!("{}: {}", file.name(), fault.message),
                        field: Some(IMAGES_FIELD.to_owned()),
                        ..fault
                    }),
                }
            }
        });
        any
    }
}

async fn upload(shell: Shell, file: &File, attached: usize) -> Reply<Id> {
    // A server that refuses a body part-way cuts the connection, and a browser then hides the reason.
    if file.size() > limits::ATTACHMENT_BYTES as f64 {
        let limit = limits::ATTACHMENT_BYTES >> 20;
        return Err(Error::invalid(IMAGES_FIELD, format!("This is over the limit of {limit} MiB.")).into());
    } else if attached >= limits::ATTACHMENTS {
        return Err(
            Error::invalid(IMAGES_FIELD, format!("Up to {} images can be attached.", limits::ATTACHMENTS)).into()
        );
    }
    let request = web_sys::RequestInit::new();
    request.set_method("POST");
    request.set_body(file);
    let url = shell.href(format_args!("/api/v1/attachments?name={}", js_sys::encode_uri_component(&file.name())));
    let body = async {
        let response: web_sys::Response =
            JsFuture::from(window().fetch_with_str_and_init(&url, &request)).await.ok()?.unchecked_into();
        JsFuture::from(response.text().ok()?).await.ok()?.as_string()
    };
    let body = body.await.ok_or_else(Fault::unreachable)?;
    serde_json::from_str::<Attachment>(&body)
        .map(|attachment| attachment.id)
        .map_err(|_| serde_json::from_str(&body).unwrap_or_else(|_| Fault::unreachable()))
}

/// The children sit in the box's bottom row, after the attach button.
#[component]
pub fn PromptBox(
    name: &'static str,
    label: &'static str,
    #[prop(into)] placeholder: TextProp,
    text: RwSignal<String>,
    images: Images,
    #[prop(optional)] tall: bool,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let picker = NodeRef::<html::Input>::new();
    let picked = move |event| {
        let input: web_sys::HtmlInputElement = event_target(&event);
        images.add(input.files());
        input.set_value("");
    };
    let paste = move |event: web_sys::ClipboardEvent| {
        // Spreadsheets copy their text together with a picture of it; the text is what was meant.
        let data = event.clipboard_data().filter(|data| data.get_data("text/plain").unwrap_or_default().is_empty());
        if images.add(data.and_then(|data| data.files())) {
            event.prevent_default();
        }
    };
    let dropped = move |event: web_sys::DragEvent| {
        if images.add(event.data_transfer().and_then(|data| data.files())) {
            event.prevent_default();
        }
    };
    let attached = move |(index, id): (usize, Id)| {
        view! {
            <span class="relative mt-2">
                {thumbnail(id)}
                <button
                    type="button"
                    class="btn btn-square absolute -right-2 -top-2 h-6 rounded-full text-[10px]"
                    aria-label=format!("Remove image {}", index + 1)
                    on:click=move |_| images.ids.write().retain(|kept| *kept != id)
                >
                    {icon(lu::LuX)}
                </button>
            </span>
        }
    };
    view! {
        <div
            class="panel p-3 pb-2 focus-within:border-accent"
            on:paste=paste
            on:drop=dropped
            on:dragover=|event| event.prevent_default()
        >
            <div class="text-sm" class=("[&>textarea]:min-h-28", tall)>
                <TextArea name label placeholder value=text bare=true />
            </div>
            <Group name=IMAGES_FIELD>
                <div class="flex flex-wrap gap-3">
                    {move || images.ids.get().into_iter().enumerate().map(attached).collect_view()}
                </div>
            </Group>
            <div class="-ml-1.5 -mr-1 mt-2 flex items-center gap-2">
                <input
                    node_ref=picker
                    type="file"
                    accept="image/png,image/jpeg,image/gif,image/webp"
                    multiple
                    hidden
                    on:change=picked
                />
                <button
                    type="button"
                    class="btn btn-quiet btn-small btn-square"
                    aria-label="Attach images"
                    title="Attach, paste or drop images"
                    on:click=move |_| picker.get_untracked().iter().for_each(|input| input.click())
                >
                    {move || if images.uploading.get() == 0 { icon(lu::LuPaperclip) } else { spinner() }}
                </button>
                {children.map(|children| children())}
            </div>
        </div>
    }
    .into_any()
}
