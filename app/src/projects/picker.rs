//! Walking the folders of the machine that Muster runs on.

use icondata_lu as lu;
use leptos::{prelude::*, task::spawn_local};
use muster_model::{Folder, FolderListing};

use crate::{
    api,
    ui::{Dialog, Mark, focus_soon, icon},
};

/// Opens at `start`, or at home if that cannot be listed. `on_close` gets the folder if one was chosen.
#[component]
pub fn FolderPicker(start: String, #[prop(into)] on_close: Callback<Option<String>>) -> impl IntoView {
    let (listing, problem) = (RwSignal::new(None::<FolderListing>), RwSignal::new(None));
    let open = move |path: String| {
        spawn_local(async move {
            let mut reply = api::list_folders(path).await;
            if reply.is_err() && listing.try_with_untracked(Option::is_none) == Some(true) {
                reply = api::list_folders(String::new()).await;
            }
            problem.try_set(reply.as_ref().err().map(|fault| fault.message.clone()));
            if let Ok(found) = reply {
                listing.try_set(Some(found));
                focus_soon("dialog .item".to_owned());
            }
        });
    };
    open(start);
    let entry = move |glyph, name: String, path: String, note: Option<&'static str>| {
        view! {
            <button type="button" class="item" on:click=move |_| open(path.clone())>
                <span class="text-muted">{icon(glyph)}</span>
                <span class="flex-1 truncate">{name}</span>
                {note.map(|note| view! { <span class="tag">{note}</span> })}
            </button>
        }
    };
    let folder = move |Folder { name, path, is_repository }| {
        entry(if is_repository { lu::LuFolderGit2 } else { lu::LuFolder }, name, path, is_repository.then_some("git"))
    };
    let entries = move || {
        listing.get().map(|FolderListing { parent, folders, cut, .. }| {
            let remark = match (cut, folders.is_empty()) {
                (true, _) => Some("There are more folders than fit here. Type the path instead."),
                (_, empty) => empty.then_some("No folders inside."),
            };
            view! {
                {parent.map(|parent| entry(lu::LuCornerLeftUp, "Parent folder".to_owned(), parent, None))}
                {folders.into_iter().map(folder).collect_view()}
                {remark.map(|remark| view! { <p class="p-2 text-muted">{remark}</p> })}
            }
        })
    };
    let here = move || listing.read().as_ref().map(|listing| listing.path.clone());
    view! {
        <Dialog title="Choose a folder" on_close=move || on_close.run(None)>
            <div class="flex flex-col gap-3">
                <code class="well min-h-8">{here}</code>
                <div class="panel h-72 overflow-y-auto p-1">{entries}</div>
                {move || problem.get().map(|text| view! { <div role="alert">{Mark::problem(text).note()}</div> })}
                <button type="button" class="btn btn-primary self-end" on:click=move |_| on_close.run(untrack(here))>
                    "Choose this folder"
                </button>
            </div>
        </Dialog>
    }
    .into_any()
}
